// What the conditions say. No message holds a figure that drifts, since each change of one is a write.
import { formatSeconds } from '../../api/units.ts';
import { valueOf } from '../../model/estimators.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import type { Note } from '../decision.ts';
import { outageOf, staleOperators } from '../decide/preconditions.ts';
import { PERSISTENCE } from '../decide/improve.ts';
import { claimNotes, nodeWaits } from './failover-waits.ts';
import { record, type Turn } from '../turn.ts';
import { list, listMoves, listNames } from '../messages.ts';

/** A sink is late once it is this far over its target, and until it is back within it. */
const LATE_FACTOR = 1.1;
/** An operator's silence is a fault once it has lasted this long, and two intervals. */
const SILENCE_SECONDS = 60;

/** The gravest first. Each is also recorded, once, when it appears. */
export function degradedNotes(turn: Turn, present: Evaluation): Note[] {
  const { memory } = turn;
  if (turn.snapshot.spec.suspend) {
    Object.assign(memory, { warned: [], late: [] });
    return [];
  }
  const outage = outageOf(turn);
  const notes = [
    ...(outage?.reason === 'SiteCutOff' ? [outage] : []),
    ...turn.degraded,
    ...claimNotes(nodeWaits(turn)),
    ...(outage?.reason === 'NodeNotReady' ? [outage] : []),
    ...(outage || memory.progress.plan ? [] : staleness(turn)),
    ...overload(turn, present),
    ...lateness(turn, present),
    ...displacement(turn, present),
  ];
  for (const note of notes) if (memory.warned?.includes(note.message) === false) record(turn, 'Warning', note);
  memory.warned = notes.map(({ message }) => message);
  return notes;
}

export function reconcilingNotes({ memory }: Turn): Note[] {
  const { moving = [], waiting = [] } = memory.progress.plan ?? {};
  if (moving.length > 0) return [{ reason: 'Migrating', message: `moving ${listMoves(moving)}` }];
  return waiting.length > 0 ? [{ reason: 'Migrating', message: `waiting to move ${listMoves(waiting)}` }] : [];
}

function staleness(turn: Turn): Note[] {
  const stale = staleOperators(turn, Math.max(SILENCE_SECONDS, 2 * turn.snapshot.intervalSeconds));
  const message = `no recent measurements of ${listNames(stale)}, so the placement is held`;
  return stale.length > 0 ? [{ reason: 'StaleData', message }] : [];
}

function overload({ memory }: Turn, { violations }: Evaluation): Note[] {
  if (memory.overloadStreak < PERSISTENCE.overload || memory.progress.plan) return [];
  const subjects = violations
    .filter(({ constraint }) => constraint !== 'Placement' && constraint !== 'NoNode')
    .map(({ constraint, subject }) => `${subject} (${constraint})`)
    .sort();
  const message = `at full quality the load is too much for ${list(subjects)}`;
  return subjects.length > 0 ? [{ reason: 'Overloaded', message }] : [];
}

function lateness({ memory }: Turn, { sinks }: Evaluation): Note[] {
  const late = sinks.filter(({ name, targetSeconds = Infinity }) => {
    const seconds = valueOf(memory.measurements.get(name)?.latency?.steady);
    const wasLate = memory.late.includes(name) && targetSeconds < Infinity;
    return seconds === undefined ? wasLate : seconds > targetSeconds * (wasLate ? 1 : LATE_FACTOR);
  });
  memory.late = late.map(({ name }) => name);
  return late.map(({ name, targetSeconds = 0 }) => ({
    reason: 'LatencyTargetMissed',
    message: `"${name}" misses its latency target of ${formatSeconds(targetSeconds)}`,
  }));
}

function displacement({ snapshot, memory }: Turn, { displaced }: Evaluation): Note[] {
  // An app that was asked to start in the cloud has not left its site.
  if (snapshot.spec.placement.initial === 'CloudOnly' && !memory.progress.lastMoveTime) return [];
  return [...new Set(displaced.map(({ site }) => site))].map((site) => {
    const names = listNames(displaced.filter((other) => other.site === site).map(({ operator }) => operator));
    return {
      reason: 'LeftSite',
      message: `the loop of site ${site} would not survive an outage, with ${names} elsewhere`,
    };
  });
}
