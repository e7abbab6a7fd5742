import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { backdate, inherit, observe, resume, takeOver } from '../../src/runtime/log/operator-clock.ts';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const TODAY = Date.parse('2027-01-01');
const [IN_1970, IN_2099] = [-TODAY, Date.parse('2099-01-01') - TODAY];

/** An operator on a node. `errorMs` is how far the node's wall clock is ahead of the truth. */
class Story {
  trueMs = TODAY;
  errorMs = 0;
  boots = 0;
  bootedMs = TODAY - DAY;
  clock = resume({ timeMs: 0, skewMs: 0 }, this.reading).clock;

  get reading() {
    return { boot: `boot-${this.boots}`, monotonicMs: this.trueMs - this.bootedMs, wallMs: this.trueMs + this.errorMs };
  }

  get nowMs() {
    return this.reading.monotonicMs + this.clock.offsetMs;
  }

  get recorded() {
    const { skewMs, ...clock } = this.clock;
    return { timeMs: this.nowMs, skewMs, clock };
  }

  /** Returns a function that tells how old the operator takes something to be that it stamps now. */
  stamp() {
    const atMs = this.wait(1).nowMs;
    return () => this.nowMs - backdate(this.clock.outages, atMs);
  }

  wait(ms: number) {
    this.trueMs += ms;
    this.clock = observe(this.clock, this.reading);
    return this;
  }

  set(errorMs: number) {
    this.errorMs = errorMs;
    return this.wait(0);
  }

  restart(downMs: number, errorMs = this.errorMs, recorded = this.recorded) {
    this.trueMs += downMs;
    this.errorMs = errorMs;
    this.clock = resume(recorded, this.reading).clock;
    return this.wait(0);
  }

  /** The pod starts a minute after the boot, which is part of `offMs`. */
  reboot(offMs: number, errorMs: number, recorded = this.recorded) {
    this.boots++;
    this.bootedMs = this.trueMs + offMs - MINUTE;
    return this.restart(offMs, errorMs, recorded);
  }

  /** Its clock goes on from where it was `savedMs` before the power went. */
  rebootStale(offMs: number, savedMs: number) {
    return this.reboot(offMs, this.errorMs - (offMs - MINUTE) - savedMs);
  }

  move(errorMs: number) {
    const { recorded } = this;
    this.boots++;
    this.bootedMs = this.trueMs - 7 * DAY;
    this.errorMs = errorMs;
    this.clock = takeOver(recorded, recorded.timeMs - this.reading.monotonicMs, this.reading);
    return this;
  }
}

test.each([
  ['boots with the right time', (s) => s.reboot(3 * HOUR, 0), 3 * HOUR],
  ['reboots quickly with the right time', (s) => s.reboot(2 * MINUTE, 0), 2 * MINUTE],
  ['boots half an hour before it went off', (s) => s.rebootStale(3 * HOUR, HOUR / 2).set(0), 3 * HOUR],
  ['boots a minute after its pod stopped', (s) => s.rebootStale(3 * HOUR, -MINUTE).set(0), 3 * HOUR],
  ['boots in 1970', (s) => s.reboot(3 * HOUR, IN_1970).set(0), 3 * HOUR],
  ['boots in 2099', (s) => s.reboot(3 * HOUR, IN_2099).set(0), 3 * HOUR],
  [
    'is corrected weeks later',
    (s) =>
      s
        .rebootStale(DAY, HOUR)
        .wait(30 * DAY)
        .set(0),
    31 * DAY,
  ],
  ['is corrected while its pod is down', (s) => s.rebootStale(DAY, HOUR).restart(MINUTE, 0), DAY + MINUTE],
  ['is corrected by way of 2099', (s) => s.rebootStale(DAY, HOUR).set(IN_2099).wait(HOUR).set(0), DAY + HOUR],
  [
    'first takes the time of a stale neighbour',
    (s) =>
      s
        .rebootStale(DAY, HOUR)
        .set(5 * MINUTE - DAY)
        .set(0),
    DAY,
  ],
  ['goes off again first', (s) => s.rebootStale(DAY, HOUR).wait(HOUR).rebootStale(DAY, HOUR).set(0), 2 * DAY + HOUR],
  ['goes off again afterwards', (s) => s.rebootStale(DAY, HOUR).set(0).rebootStale(DAY, HOUR).set(0), 2 * DAY],
  ['hands over to a node with the right time', (s) => s.rebootStale(DAY, HOUR).move(0), DAY],
  [
    'hands over to a less stale node',
    (s) =>
      s
        .rebootStale(DAY, HOUR)
        .move(MINUTE - DAY)
        .set(0),
    DAY,
  ],
  [
    'is corrected, and then moves and is set again',
    (s) =>
      s
        .rebootStale(DAY, HOUR)
        .set(0)
        .move(DAY)
        .set(2 * DAY),
    DAY,
  ],
  ['took over from a node in 2099', (s) => s.set(IN_2099).move(0).rebootStale(DAY, HOUR).set(0), DAY],
  [
    'took over while stale',
    (s) =>
      s
        .move(-3 * DAY)
        .rebootStale(HOUR, 0)
        .set(0),
    0,
  ],
])('the age of what waited on a node that %s', (_, happen, ageMs) => {
  const story = new Story();
  const age = story.stamp();
  happen(story);
  expect(age()).toBeGreaterThanOrEqual(ageMs);
  expect(age()).toBeLessThanOrEqual(ageMs || HOUR);
});

test.each([
  ['a step ahead', (s) => s.set(DAY), 0],
  ['a step back that is undone', (s) => s.set(-DAY).set(0), 0],
  ['a jump to 2099 over a restart', (s) => s.set(IN_2099).restart(MINUTE).set(0), MINUTE],
  ['a step while the pod is down', (s) => s.restart(MINUTE, DAY), MINUTE],
  ['a move to a node that is ahead', (s) => s.move(DAY), 0],
  ['a move to a stale node, and its correction', (s) => s.move(-DAY).set(0), 0],
  ['a step after a boot with the right time', (s) => s.reboot(HOUR, 0).set(DAY), HOUR],
  [
    'a step months after a quick reboot',
    (s) =>
      s
        .reboot(2 * MINUTE, 0)
        .wait(90 * DAY)
        .set(DAY),
    90 * DAY + 2 * MINUTE,
  ],
  ['a mistyped year after a stale boot', (s) => s.rebootStale(HOUR, HOUR).set(365 * DAY), 0],
])('%s ages nothing', (_, happen, ageMs) => {
  const story = new Story();
  const age = story.stamp();
  happen(story);
  expect(age()).toBe(ageMs);
});

test('what is stamped between the boot and the correction does not age by the time off', () => {
  const story = new Story().rebootStale(DAY, HOUR);
  const age = story.stamp();
  story.wait(MINUTE).set(0);
  expect(age()).toBe(MINUTE);
});

test("an earlier release's log has an outage only if the clock is behind it", () => {
  const ageAfter = (errorMs: number) => {
    const story = new Story();
    const age = story.stamp();
    story.reboot(DAY, errorMs, { ...story.recorded, clock: undefined }).set(0);
    return age();
  };
  expect([ageAfter(-2 * DAY), ageAfter(0), ageAfter(MINUTE - DAY)]).toEqual([DAY, DAY, MINUTE]);
});

test('an heir of two donors counts the shorter of their outages, whichever it hears of first', () => {
  const donors = [DAY, HOUR].map((offMs) => {
    const donor = new Story();
    donor.trueMs += DAY - offMs;
    return donor.rebootStale(offMs, HOUR);
  });
  for (const order of [donors, donors.toReversed()]) {
    const heir = new Story().wait(DAY);
    for (const donor of order) {
      heir.clock = inherit(heir.clock, donor.clock.outages[0], heir.nowMs - donor.nowMs);
      heir.wait(0);
    }
    expect(heir.clock.outages).toMatchObject([{ offMs: HOUR }]);
  }
});

test('whatever stale boots, restarts, moves and corrections follow, nothing is taken for older than it is', () => {
  const span = fc.integer({ min: 2 * MINUTE, max: 3 * DAY });
  const step = fc.oneof(
    span.map((ms) => (s) => s.wait(ms)),
    span.map((ms) => (s) => s.restart(ms)),
    fc.tuple(span, span).map(
      ([offMs, savedMs]) =>
        (s) =>
          s.rebootStale(offMs, savedMs),
    ),
    span.map((ms) => (s) => s.reboot(ms, 0)),
    fc.constantFrom(
      (s) => s.set(0),
      (s) => s.move(0),
      (s, errorMs = s.errorMs) => s.set(IN_2099).wait(MINUTE).set(errorMs),
    ),
  );
  const property = fc.property(fc.array(step, { maxLength: 10 }), (steps) => {
    const story = new Story();
    const stamps = [];
    for (const happen of steps) {
      stamps.push({ age: story.stamp(), trueMs: story.trueMs });
      happen(story);
      for (const { age, trueMs } of stamps) expect(age()).toBeLessThanOrEqual(story.trueMs - trueMs);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
