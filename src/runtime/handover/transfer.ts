// The two sides of a hand-over. See role.ts for why each step is safe.
import type { PodRoute } from '../../protocol/routes.ts';
import type { LogPart } from '../log/log.ts';
import { LOG_VERSION } from '../log/segment.ts';
import type { Channel } from '../transport/channel.ts';
import type { ReplicaState } from './replica-state.ts';

/** The old pod pauses once a round of copying is this small, or no smaller than the one before. */
const LAST_ROUND_BYTES = 64 * 1024;

/** Hands over to `successor`. If it throws, the role says whether this pod had retired by then. */
export async function give(replica: ReplicaState, channel: Channel, successor: PodRoute): Promise<void> {
  const { log } = replica;
  replica.group?.announce(successor);
  channel.send({ type: 'begin' });
  log.pinned = true;
  try {
    const copy = log.export();
    for (let bytes = Infinity, before = Infinity; bytes > LAST_ROUND_BYTES && bytes <= before;) {
      before = bytes - 1;
      bytes = await sendRound(copy(), channel);
      channel.send({ type: 'sync' });
      await channel.expect('synced');
    }
    await replica.stopWork();
    await sendRound(copy(), channel);
  } finally {
    log.pinned = false;
  }
  if (replica.role.kind !== 'Active') throw new Error('this pod is no longer active');
  const fencingToken = { line: replica.role.line, epoch: replica.role.epoch + 1 };
  channel.send({ type: 'seal', ...fencingToken, clockOffsetMs: log.clockOffsetMs });
  await channel.expect('prepared');
  replica.assume({ kind: 'Retired', ...fencingToken, to: successor.name, confirmed: false });
  channel.send({ type: 'commit' });
  await channel.expect('committed');
  replica.assume({ kind: 'Retired', ...fencingToken, to: successor.name, confirmed: true });
}

/** Returns how many bytes it sent. */
async function sendRound(parts: Iterable<LogPart>, channel: Channel): Promise<number> {
  let bytes = 0;
  for (const part of parts) {
    if (part.frames.length > 0) channel.send({ type: 'records', segment: part.segment }, part.frames);
    for (const frame of part.frames) bytes += frame.length;
    await channel.drained();
    await new Promise((resolve) => setImmediate(resolve));
  }
  return bytes;
}

/** Takes over from the pod at the channel's other end. If it throws, the role says how far it came. */
export async function take(replica: ReplicaState, channel: Channel, pod: PodRoute): Promise<void> {
  channel.send({ type: 'take', pod, logVersion: LOG_VERSION });
  await channel.expect('begin');
  replica.vacate();
  const { log } = replica;
  let [message, body] = await channel.next();
  for (; message.type !== 'seal'; [message, body] = await channel.next()) {
    if (message.type === 'records') log.import(message.segment, body);
    else if (message.type === 'sync') {
      await Promise.all([log.sync(), replica.warm()]);
      channel.send({ type: 'synced' });
    }
  }
  const { line, epoch, clockOffsetMs } = message;
  log.time.takeOver(clockOffsetMs + channel.peerOffsetMs);
  log.saveProgress();
  await log.sync();
  replica.assume({ kind: 'Prepared', line, epoch });
  channel.send({ type: 'prepared' });
  await channel.expect('commit');
  replica.startWork({ kind: 'Active', line, epoch, origin: 'HandOver' });
  channel.send({ type: 'committed' });
}
