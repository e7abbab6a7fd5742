import { ENVELOPE_KEYS, type TrialMessage, type TrialRequest } from '../../protocol/trial.ts';
import { messageOf } from '../../system/errors.ts';
import { childrenOf } from '../../system/json/text.ts';
import { timestamp } from '../clock.ts';
import { textAttribute } from '../events/attributes.ts';
import { decodeBatch, encodeBatch } from '../events/batch.ts';
import { fromStructured, toStructured } from '../events/cloudevents.ts';
import { DEFAULT_EVENT_TYPE, type Draft, type StreamEvent } from '../events/event.ts';
import type { Slice } from '../events/job.ts';
import { addTally, emptyTally, type Failure } from '../events/effects.ts';
import { CommittedState } from '../log/committed-state.ts';
import { FunctionHost } from './host.ts';
import { parseKey } from './keys.ts';

const NEVER = new AbortController().signal;

interface Input {
  line: number;
  from: string;
  draft: Draft;
}

/** Runs a function over some events, by the same host as in a pod. */
export async function runTrial(request: TrialRequest, tell: (message: TrialMessage) => void): Promise<void> {
  const inputs: Input[] = [];
  for (const { line, json } of request.inputs) {
    try {
      inputs.push({ line, ...readInput(json, request.from) });
    } catch (error) {
      tell({ type: 'refusal', failure: { inputLine: line, codeLine: undefined, message: messageOf(error) } });
      return;
    }
  }
  await new Trial(request, tell).run(inputs);
}

function readInput(json: string, sender: string): Omit<Input, 'line'> {
  const fields = childrenOf(json);
  const hasData = fields.has('data') || fields.has('data_base64');
  const isEvent = fields.has('specversion') || (hasData && [...fields.keys()].every((key) => ENVELOPE_KEYS.has(key)));
  if (!isEvent) return { from: sender, draft: fromStructured(`{"data":${json}}`) };
  const from = textAttribute('from', JSON.parse(fields.get('from') ?? 'null')) ?? sender;
  const members = [...fields].filter(([key]) => key !== 'from').map(([key, text]) => `${JSON.stringify(key)}:${text}`);
  return { from, draft: fromStructured(`{${members.join(',')}}`) };
}

/** Its clock follows the events' `time`, so an hour's window takes no hour to try. */
class Trial {
  readonly #request: TrialRequest;
  readonly #tell: (message: TrialMessage) => void;
  readonly #host: FunctionHost;
  readonly #committed = new CommittedState();
  readonly #tally = emptyTally();
  #nowMs = Date.now();

  constructor(request: TrialRequest, tell: (message: TrialMessage) => void) {
    this.#request = request;
    this.#tell = tell;
    this.#host = new FunctionHost(request.body, request.partitionBy, (failure) => this.#report(failure));
  }

  async run(inputs: Input[]): Promise<void> {
    if (!(await this.#host.load())) return;
    this.#host.open(this.#committed);
    const firstTime = inputs.find(({ draft }) => draft.time !== undefined)?.draft.time;
    if (firstTime !== undefined) this.#nowMs = Date.parse(firstTime);
    for (const input of inputs) {
      if (input.draft.time !== undefined) await this.#advanceTo(Date.parse(input.draft.time));
      await this.#feed(input);
    }
    const timers = [...this.#committed.state.values()].filter(([key]) => parseKey(key)?.kind === 'Timer');
    await this.#advanceTo(timers.reduce((latest, [, , dueMs]) => Math.max(latest, dueMs), this.#nowMs));
    await this.#host.end();
    const { received, emitted, filtered, failed, timersFailed } = this.#tally;
    this.#tell({ type: 'done', counts: { received, emitted, filtered, failed: failed + timersFailed } });
  }

  async #advanceTo(timeMs: number): Promise<void> {
    while (this.#host.dueMs <= timeMs) {
      this.#nowMs = Math.max(this.#nowMs, this.#host.dueMs);
      await this.#process('', []);
    }
    this.#nowMs = Math.max(this.#nowMs, timeMs);
  }

  async #feed({ line, from, draft }: Input): Promise<void> {
    const event: StreamEvent = {
      id: draft.id ?? String(line),
      source: draft.source ?? '/run',
      type: draft.type ?? DEFAULT_EVENT_TYPE,
      subject: draft.subject,
      time: draft.time ?? timestamp(this.#nowMs),
      attributes: draft.attributes,
      payload: draft.payload,
      bornMs: this.#nowMs,
      rank: 0,
    };
    const slice = { bytes: encodeBatch([event], this.#nowMs), emittedMs: this.#nowMs, skip: 0, count: 1 };
    for (const before = this.#tally.received; this.#tally.received === before;)
      await this.#process(from, [slice], line);
  }

  async #process(from: string, slices: Slice[], inputLine?: number): Promise<void> {
    const { operator, quality, qualityLevels } = this.#request;
    const outlets = [{ streams: ['output'], carries: 'Output' as const, types: undefined }];
    const settings = { operator, outlets, quality, qualityLevels, throughputPercent: 100, clockOffsetMs: 0 };
    const {
      batches,
      changes,
      tally,
      failure,
      warnings = [],
    } = await this.#host.process({ from, slices, settings, frozenMs: this.#nowMs }, NEVER);
    this.#committed.apply({ timeMs: this.#nowMs, changes });
    addTally(this.#tally, tally);
    const events = batches.flatMap(({ bytes }) => decodeBatch(bytes, 0).map(toStructured));
    if (events.length > 0) this.#tell({ type: 'output', events });
    for (const { message } of warnings)
      this.#tell({ type: 'warning', failure: { inputLine, codeLine: undefined, message } });
    if (failure) this.#report(failure, inputLine);
  }

  #report({ message, line }: Failure, inputLine?: number): void {
    this.#tell({ type: this.#host.isReady ? 'failure' : 'refusal', failure: { inputLine, codeLine: line, message } });
  }
}
