// The debugging commands' requests, sent to pods on loopback.
import { once } from 'node:events';
import { connect } from 'node:net';
import type { LocalPipeline } from '../../lab/pipeline/pipeline.ts';
import { instanceOf, isFused } from '../../src/api/subtask.ts';
import { secured, type Target } from '../../src/cli/debug/attach.ts';
import * as requests from '../../src/cli/debug/requests.ts';
import { RUNTIME_PORTS } from '../../src/protocol/operator.ts';

/** Connects from 127.0.0.1, as a forwarded port does. */
export function targetOf(pipeline: LocalPipeline, operator: string, { key = pipeline.key, from = '127.0.0.1' } = {}) {
  const notes: string[] = [];
  const subtaskIn = (host: string) =>
    isFused(host) ? pipeline.routes.operators.find(({ name }) => name === operator + host)?.name : host;
  const endpoints = async () =>
    pipeline.routes.pods
      .map((pod) => ({ ...pod, subtask: subtaskIn(pod.instance) }))
      .filter(({ subtask }) => subtask && instanceOf(subtask) === operator)
      .map(({ name, address, subtask, keyId }) => ({
        name,
        isPlain: keyId === undefined,
        subtask: subtask === operator ? undefined : subtask,
        address,
        key: async () => key,
        async connect() {
          const socket = connect({ host: address, port: RUNTIME_PORTS.streams, localAddress: from });
          await once(socket, 'connect').catch(() => undefined);
          return secured(socket, key, address);
        },
      }));
  return { endpoints, waitSeconds: 45, note: (note: string) => void notes.push(note), notes };
}

async function printed(request: (print: requests.Print) => Promise<unknown>) {
  let text = '';
  await request(async (lines) => void (text += lines));
  return text;
}

export const parseLines = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const lettersOf = async (target: Target) =>
  parseLines(await printed((print) => requests.listDeadLetters(target, print)));

export const tapped = async (target: Target, side: 'Input' | 'Output', count: number) =>
  parseLines(await printed((print) => requests.tap(target, side, count, print)));

export const exported = (target: Target, filter = {}) =>
  printed((print) => requests.exportState(target, filter, print));

export const imported = (target: Target, text: string, allowsEmpty = false) =>
  requests.importState(target, { name: 'state.jsonl', text }, allowsEmpty);
