// Warnings of data that is passed on, but probably not as its user meant.
import type { Warning } from './effects.ts';
import type { Draft } from './event.ts';
import type { Payload } from './payload.ts';

const TAKEN_AS = { Json: 'JSON', Text: 'a string', Binary: 'a Buffer' };

export function notJsonWarning({ subject, payload }: Draft): Warning {
  const where = subject === undefined ? '' : ` on ${subject.slice(0, 128)}`;
  const message =
    `a payload${where} looks like JSON but is not, so functions get it as ${TAKEN_AS[payload.format]}: ` +
    `${payload.notJson ?? ''}. Mend its sender, or declare the format (by HTTP, the Content-Type): ` +
    'Json refuses such payloads, and Text or Binary leaves them to a function';
  return { kind: 'NotJson', message };
}

/** `{ ...data }` of a string or a Buffer gives an object with a key for each character or byte. */
export function spreadWarning(input: Payload, output: Payload): Warning | undefined {
  if (input.format === 'Json' || output.format !== 'Json' || !output.data.startsWith('{"0":')) return undefined;
  if (!output.data.startsWith(`{"0":${JSON.stringify(input.data[0])}`)) return undefined;
  const message =
    `the function spread its data as an object, but that is ${TAKEN_AS[input.format]}, and not JSON; ` +
    "look at the source's format or the sender's Content-Type";
  return { kind: 'SpreadText', message };
}

export function roundedWarning(what: string): Warning {
  const message = `${what}; a number of over 15 digits is exact only where it is passed on, so have it sent as a string`;
  return { kind: 'RoundedNumber', message };
}
