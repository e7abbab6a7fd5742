import type { Change } from '../events/effects.ts';
import type { State } from './state.ts';

/**
 * One job's changes to the state. A call's changes can be undone until the job's next call begins. They are made in
 * place, so transactions that overlap must keep to different partitions.
 */
export class Transaction {
  readonly state: State;
  readonly #touched = new Set<string>();
  readonly #undo: [string, Change | undefined][] = [];

  constructor(state: State) {
    this.state = state;
  }

  set(key: string, value: string, dueMs: number): void {
    const entry: Change = [key, value, dueMs];
    this.state.checkRoom(entry);
    this.#change(key, entry);
  }

  delete(key: string): void {
    if (this.state.entry(key)) this.#change(key, undefined);
  }

  beginCall(): void {
    if (this.#undo.length > 0) this.#undo.length = 0;
  }

  undoCall(): void {
    for (let step; (step = this.#undo.pop());) this.state.put(...step);
  }

  changes(): Change[] {
    return Array.from(this.#touched, (key): Change => this.state.entry(key) ?? [key, null, 0]);
  }

  #change(key: string, entry: Change | undefined): void {
    this.#undo.push([key, this.state.entry(key)]);
    this.#touched.add(key);
    this.state.put(key, entry);
  }
}
