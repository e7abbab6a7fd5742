import { streamId } from '../../api/streams.ts';
import { DEAD_LETTERS, deadLetterStreamOf } from './dead-letter-queue.ts';
import type { StoredClock } from './operator-clock.ts';
import type { Entry, Input, Mark, Output, RecordHead, Span } from './record.ts';
import type { StateMap } from './state-map.ts';
import { TaskStore } from './task-store.ts';

/** The key in `inputs` of how far a stream had come when its sender was failed over. A salvage pod goes on from there. */
export function replacedLineOf(stream: string): string {
  return `${stream} (replaced)`;
}

export interface Progress {
  inputs: ReadonlyMap<string, Input>;
  spans: ReadonlyMap<string, Span>;
}

export function endOf({ seq, byte, count, length }: Entry): Mark {
  return { seq: seq + count, byte: byte + length };
}

/** What the log's records add up to. Running, recovering and taking over all build it by `apply`. */
export class CommittedState {
  readonly inputs = new Map<string, Input>();
  readonly outputs = new Map<string, Output>();
  readonly #spans = new Map<string, Span>();
  /** That of a subtask with the log to itself. */
  readonly own = new TaskStore(undefined, this.#spans);
  /** By the stream of its dead letters. */
  readonly #stores = new Map([[this.own.deadLetterStream, this.own]]);
  timeMs = 0;
  skewMs = 0;
  clock: StoredClock | undefined;

  get state(): StateMap {
    return this.own.state;
  }

  /** `own` comes first. */
  get stores(): TaskStore[] {
    return [...this.#stores.values()];
  }

  store(tag: string | undefined): TaskStore {
    if (tag === undefined) return this.own;
    const known = this.#stores.get(deadLetterStreamOf(tag));
    if (known) return known;
    const store = new TaskStore(tag, this.#spans);
    this.#stores.set(store.deadLetterStream, store);
    return store;
  }

  apply(head: RecordHead): void {
    this.timeMs = Math.max(this.timeMs, head.timeMs);
    // An earlier release does not keep `clock` up to date, so its `skewMs` puts an end to it.
    if (head.skewMs !== undefined) [this.skewMs, this.clock] = [head.skewMs, head.clock];
    if (head.beginsOutage) for (const { state } of this.#stores.values()) state.beginOutage();
    this.own.stateVersion = (head.checkpoint ?? head.partOf)?.stateVersion ?? this.own.stateVersion;
    if (head.checkpoint) for (const { state } of this.#stores.values()) state.clear();
    this.store(head.task).apply(head);
    for (const output of head.outputs ?? []) this.outputs.set(streamId(output.route), output);
    for (const input of head.inputs ?? []) this.#advance(input);
    for (const entry of head.entries ?? []) {
      this.span(entry.stream).end = endOf(entry);
      this.#keeperOf(entry.stream)?.deadLetterBoundaries.add(entry);
    }
    for (const [stream, start, end] of head.spans ?? []) {
      Object.assign(this.span(stream), { head: start, end });
      this.#keeperOf(stream)?.deadLetterBoundaries.dropBefore(start);
    }
  }

  span(stream: string): Span {
    let span = this.#spans.get(stream);
    if (!span) this.#spans.set(stream, (span = { head: { seq: 0, byte: 0 }, end: { seq: 0, byte: 0 } }));
    return span;
  }

  spans(): [string, Mark, Mark][] {
    return Array.from(this.#spans, ([stream, { head, end }]) => [stream, head, end]);
  }

  /** A copy of how far each stream has come, which later records do not change. */
  progress(): Progress {
    return {
      inputs: new Map(this.inputs),
      spans: new Map(Array.from(this.#spans, ([stream, span]) => [stream, { ...span }])),
    };
  }

  /** The store whose dead letters a stream is. A compacted record has lost its `task`, so the stream's id must tell. */
  #keeperOf(stream: string): TaskStore | undefined {
    if (!stream.startsWith(DEAD_LETTERS)) return undefined;
    return this.#stores.get(stream) ?? this.store(stream.slice(deadLetterStreamOf('').length));
  }

  #advance(input: Input): void {
    const before = this.inputs.get(input.stream)?.position;
    // An entry with no sender is itself that of a replaced line.
    if (before && input.from !== '' && before.line !== input.position.line) {
      const stream = replacedLineOf(input.stream);
      this.inputs.set(stream, { stream, from: '', position: before });
    }
    this.inputs.set(input.stream, input);
  }
}
