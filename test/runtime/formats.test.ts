// Each fixture is what a killed pod left on its disk, as the release that began that format wrote it. Never rewrite one.
import { expect, test } from '@jest/globals';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { decodeBatch } from '../../src/runtime/events/batch.ts';
import { toStructured } from '../../src/runtime/events/cloudevents.ts';
import { timerCause } from '../../src/runtime/functions/call.ts';
import { State } from '../../src/runtime/functions/state.ts';
import { ReplicaState } from '../../src/runtime/handover/replica-state.ts';
import { Spool } from '../../src/runtime/log/spool.ts';
import { Meter } from '../../src/runtime/meter.ts';

test('the role, state, timer and spool of a pod in format 1 open whole', () => {
  const folder = mkdtempSync(join(tmpdir(), 'headwater-format-'));
  cpSync(new URL('fixtures/format-1', import.meta.url), folder, { recursive: true });
  const { role, log } = new ReplicaState({ meter: new Meter(console), directory: { podName: 'pod' } }, {}, folder);
  const state = new State(log.committed.state.values(), Infinity);
  const [stream] = log.committed.outputs.keys();
  const spool = new Spool(log, stream, () => undefined);
  const events = [];
  for (let batch; (batch = spool.at(0)); spool.shift()) events.push(...decodeBatch(batch.bytes, batch.emittedMs));
  rmSync(folder, { recursive: true });

  expect(role).toMatchObject({ kind: 'Active', line: 'count-1' });
  expect([...log.committed.inputs.values()]).toMatchObject([{ from: 'in', position: { seq: 3 } }]);
  expect(state.valueKeys(0).map((key) => [key, state.get(`v${key}`, 0)])).toEqual([['count', '3']]);
  expect(timerCause(state.next, 'id', 'time')).toMatchObject({ source: '/press', type: 'frame' });
  expect(events.map((event) => JSON.parse(toStructured(event)))).toMatchObject([
    { id: 'a/count', source: '/press', subject: '1', time: '2026-01-01T08:00:00Z', data: { celsius: 71 } },
    { id: 'b/count', type: 'note', data: 'Grüße' },
    { id: 'c/count', type: 'frame', data_base64: '/wA=' },
  ]);
});
