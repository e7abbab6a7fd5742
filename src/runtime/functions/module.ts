import { inspect } from 'node:util';
import type { Failure } from '../events/effects.ts';
import type { Context } from './call.ts';

export const SOURCE_NAME = 'function.js';
const MAX_MESSAGE_LENGTH = 1024;

export type Handler = (argument: unknown, context: Context) => unknown;

export interface UserModule {
  onEvent: Handler;
  onTimer: Handler | undefined;
}

export async function loadModule(code: string): Promise<UserModule> {
  const source = Buffer.from(`${code}\n//# sourceURL=${SOURCE_NAME}`).toString('base64');
  const exports: unknown = await import(`data:text/javascript;base64,${source}`);
  const { default: onEvent, onTimer }: Record<string, unknown> = { ...(typeof exports === 'object' ? exports : {}) };
  if (!isHandler(onEvent)) throw new TypeError('the code must have a function as its default export');
  if (onTimer !== undefined && !isHandler(onTimer)) throw new TypeError('the export onTimer must be a function');
  return { onEvent, onTimer };
}

function isHandler(value: unknown): value is Handler {
  return typeof value === 'function';
}

/** Describes anything that the user's code threw, with the line of that code nearest to the throw. */
export function failureOf(thrown: unknown): Failure {
  try {
    const line =
      thrown instanceof Error ? new RegExp(`\\b${SOURCE_NAME}:(\\d+):`).exec(thrown.stack ?? '')?.[1] : undefined;
    const text = thrown instanceof Error || typeof thrown === 'string' ? thrown.toString() : inspect(thrown);
    const message = text.replace(/data:text\/javascript;base64,[\w+/=]*/g, SOURCE_NAME).slice(0, MAX_MESSAGE_LENGTH);
    return { message, line: line === undefined ? undefined : Number(line) };
  } catch {
    return { message: 'the function threw something that cannot be shown' };
  }
}
