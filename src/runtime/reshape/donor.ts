// A donor's side of a reshape. It gives one heir its share of the state, and never changes what it holds:
//
//   heir    inherit ─▶
//   donor   ◀─ donor, state…, copied              while it works on
//           ◀─ state…                             what has changed since, a few times a second
//           ◀─ state…, letters…, released         once it has stopped for good, and that is on its disk
//           ◀─ unsent…                            the streams on which the heir must wait for the donor's last events
//
// So an heir that is cut off, or loses its log, can ask again for as long as the donor's pod is kept.
import { setImmediate } from 'node:timers/promises';
import { covers, keyGroupOf } from '../../api/key-groups.ts';
import { keyGroupsOf } from '../../api/subtask.ts';
import type { ActiveTask } from '../active-task.ts';
import { monotonicMs } from '../clock.ts';
import type { DeadLetterHead } from '../dead-letters.ts';
import { readLetters } from '../debug/letters.ts';
import { decodeBatch, encodeBatch } from '../events/batch.ts';
import type { Change, Failure } from '../events/effects.ts';
import { keyGroupReader } from '../events/partitioner.ts';
import { parseKey } from '../functions/keys.ts';
import { stateParts } from '../log/checkpoint.ts';
import { encodeFrame } from '../log/frame.ts';
import type { Channel } from '../transport/channel.ts';
import type { MessageOf } from '../transport/messages.ts';

const CHANGES_EVERY_MS = 100;

type Request = MessageOf<'inherit'>;

/** Throws if the channel breaks, or the task stops. The heir then asks again. */
export async function serveHeir(task: ActiveTask, channel: Channel, request: Request): Promise<void> {
  const { store, log } = task;
  const outage = store.state.predating.isEmpty ? undefined : log.time.openOutage;
  channel.send({ type: 'donor', stateVersion: store.stateVersion, clockOffsetMs: log.clockOffsetMs, outage });
  if (request.needsState) {
    await sendState(task, channel, request, outage !== undefined);
    // The heir of a reshape that was called off may not have heard so, and must not start on a later one's release.
    if (!task.pod.directory.operator(request.heir)) throw new Error('the routes do not list it');
    await sendLetters(task, channel, request);
    channel.send({ type: 'released' });
  }
  // A donor that has been started again has yet to learn that its log is on the disk.
  while (!task.isReleased) await task.nextChange();
  for (let told; channel.isOpen;) {
    const edges = task.unsent;
    if (edges.join() !== told) channel.send({ type: 'unsent', edges });
    told = edges.join();
    await task.nextChange();
  }
}

/** A group that is not the donor's own counts as its first, so that exactly one of its heirs takes whatever it holds. */
function shareOf({ donor, heir }: Request): (group: number) => boolean {
  const [own, wanted] = [keyGroupsOf(donor), keyGroupsOf(heir)];
  return (group) => covers(wanted, covers(own, group) ? group : own[0]);
}

/** With `sharesOutage`, the heir is told which deadlines to backdate once its own node's clock shows the time off. */
async function sendState(task: ActiveTask, channel: Channel, request: Request, sharesOutage: boolean): Promise<void> {
  const { state } = task.store;
  const isShare = shareOf(request);
  const send = async (changes: Iterable<Change>, predatesOutage?: true): Promise<void> => {
    for (const part of stateParts(changes)) {
      const share = part.filter(([key]) => isShare(keyGroupOf(parseKey(key)?.partition ?? '')));
      if (share.length > 0) channel.send({ type: 'state', changes: share, predatesOutage });
      await channel.drained();
      await setImmediate();
    }
  };
  const changed = new Map<string, Change>();
  const note = (changes: readonly Change[]): void => changes.forEach((change) => changed.set(change[0], change));
  const sendChanged = (): Promise<void> => {
    const changes = [...changed.values()];
    changed.clear();
    return send(changes);
  };
  task.stateWatchers.add(note);
  try {
    const predating = sharesOutage ? state.predating.groups().flatMap(([, keys]) => state.entriesOf([...keys])) : [];
    await send(state.snapshot());
    await send(predating, true);
    channel.send({ type: 'copied' });
    for (let sentMs = monotonicMs(); !task.isReleased;) {
      await task.nextChange();
      await channel.drained();
      if (monotonicMs() - sentMs < CHANGES_EVERY_MS) continue;
      await sendChanged();
      sentMs = monotonicMs();
    }
    await sendChanged();
    if (task.store.state !== state) throw new Error('the state has been replaced by an import');
  } finally {
    task.stateWatchers.delete(note);
  }
}

async function sendLetters(task: ActiveTask, channel: Channel, request: Request): Promise<void> {
  const { head, end } = task.log.committed.span(task.store.deadLetterStream);
  const [isShare, groupOf] = [shareOf(request), keyGroupReader(request.routingKey)];
  for await (const { entry, from, time, failures, bytes } of readLetters(task, end.seq, task.closed)) {
    let failure: Failure | 0 = 0;
    const letters = decodeBatch(bytes, 0)
      .map((event, index) => ({ event, failure: (failure = failures[index] || failure) }))
      .filter(({ event }, index) => entry.seq + index >= head.seq && isShare(groupOf(event)));
    if (letters.length === 0) continue;
    const kept: DeadLetterHead = { from, time, failures: letters.map((letter) => letter.failure) };
    const events = letters.map(({ event }) => event);
    channel.send({ type: 'letters', count: letters.length }, [encodeFrame(kept, [encodeBatch(events, 0)])]);
    await channel.drained();
  }
}
