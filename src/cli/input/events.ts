// What is doubtful in the events that `headwater run` is given.
import { didYouMean } from '../../api/problem.ts';
import { ENVELOPE_KEYS, type TrialRequest } from '../../protocol/trial.ts';
import type { Diagnostic } from '../errors.ts';
import { isMapping } from './yaml.ts';

/** The first line of each kind that is likely to be read otherwise than it is meant. `senders` feed the function. */
export function eventWarnings(file: string, inputs: TrialRequest['inputs'], senders: readonly string[]): Diagnostic[] {
  if (inputs.length === 0) return [{ file, message: 'holds no events' }];
  let strayKey: Diagnostic | undefined;
  let straySender: Diagnostic | undefined;
  for (const { line, json } of inputs) {
    const value: unknown = JSON.parse(json);
    if (!isMapping(value) || !('data' in value || 'data_base64' in value)) continue;
    const keys = Object.keys(value);
    const stray = 'specversion' in value ? undefined : keys.find((key) => !ENVELOPE_KEYS.has(key));
    const { from } = value;
    if (stray !== undefined) {
      // A device's own payload may well have a field named data, with no other attribute beside it.
      if (keys.filter((key) => ENVELOPE_KEYS.has(key)).length < 2) continue;
      const message = `is read as bare data, since it has the key "${stray}"; add "specversion":"1.0" if it is an event`;
      strayKey ??= { file, line, message };
    } else if (!straySender && typeof from === 'string' && from !== '' && !senders.includes(from)) {
      straySender = {
        file,
        line,
        message: `no stream leads from "${from}" to this operator${didYouMean(from, senders)}`,
      };
    }
  }
  return [strayKey, straySender].filter((warning) => warning !== undefined);
}
