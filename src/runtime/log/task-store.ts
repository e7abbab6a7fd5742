import { BatchBoundaries, DEAD_LETTERS, deadLetterStreamOf } from './dead-letter-queue.ts';
import type { RecordHead, ReplayProgress, Span, Ownership } from './record.ts';
import { StateMap } from './state-map.ts';

/** What a log holds for one subtask, besides its streams. */
export class TaskStore {
  /** What marks its records in a fused pod's log. A subtask with a log to itself has none. */
  readonly tag: string | undefined;
  readonly deadLetterStream: string;
  readonly deadLetterBoundaries = new BatchBoundaries();
  /** An import replaces it. */
  state = new StateMap();
  stateVersion = 0;
  replay: ReplayProgress | undefined;
  ownership: Ownership | undefined;
  readonly #spans: ReadonlyMap<string, Span>;

  constructor(tag: string | undefined, spans: ReadonlyMap<string, Span>) {
    this.tag = tag;
    this.deadLetterStream = tag === undefined ? DEAD_LETTERS : deadLetterStreamOf(tag);
    this.#spans = spans;
  }

  get deadLetters(): { events: number; bytes: number } {
    const span = this.#spans.get(this.deadLetterStream);
    return { events: span ? span.end.seq - span.head.seq : 0, bytes: span ? span.end.byte - span.head.byte : 0 };
  }

  apply({ clears, stateVersion, changes = [], backdatedMs, replay, ownership }: RecordHead): void {
    if (clears) this.state.clear();
    for (const change of changes) this.state.apply(change, backdatedMs);
    this.stateVersion = stateVersion ?? this.stateVersion;
    this.replay = replay ?? this.replay;
    this.ownership = ownership ?? this.ownership;
  }
}
