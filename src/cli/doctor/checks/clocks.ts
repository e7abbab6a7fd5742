import { formatSeconds } from '../../../api/units.ts';
import { type Facts, measurementsOf, unchecked } from '../facts.ts';
import { about, count, nodeSubject, type Outcome, type Subject } from '../finding.ts';

/** The reading itself may be off by a second or two: a report takes time to arrive, and a Date header has no fraction. */
const SKEW_SECONDS = { warning: 5, failure: 60 };

const SET_CLOCK = 'timedatectl set-ntp true, and see that timedatectl timesync-status shows a server that answers.';

function offsetText(seconds: number): string {
  const [size, day] = [Math.abs(seconds), 86_400];
  return `${size >= 2 * day ? `${Math.round(size / day)} days` : formatSeconds(size, 2)} ${seconds > 0 ? 'ahead' : 'behind'}`;
}

/** Nodes are compared with the API server and not with the leader, whose own node may be the one that is wrong. */
export function checkClocks(facts: Facts): Outcome {
  const { serverClock, live } = facts;
  if (serverClock.gap) return unchecked(serverClock);
  const { offsetSeconds } = serverClock.value;
  const { heard, gaps } = measurementsOf(facts);
  const leaderOffsetSeconds = (live.value?.offsetSeconds ?? 0) - offsetSeconds;
  const offsets = [...heard.values()]
    .flatMap(({ node: name, clockOffsetSeconds }) =>
      clockOffsetSeconds === undefined ? [] : { name, seconds: clockOffsetSeconds + leaderOffsetSeconds },
    )
    .sort((a, b) => Math.abs(b.seconds) - Math.abs(a.seconds));
  const offBy = (over: number, upTo = Infinity): Subject[] =>
    offsets
      .filter(({ seconds }) => Math.abs(seconds) > over && Math.abs(seconds) <= upTo)
      .map((node) => nodeSubject(node, offsetText(node.seconds)));
  const harm = 'Events get the wrong time there, and may fall into the wrong window.';
  const server = { kind: 'Server', name: 'kube-apiserver', detail: offsetText(offsetSeconds) };
  const earlier = [...heard.values()].filter(({ clockOffsetSeconds }) => clockOffsetSeconds === undefined);
  return {
    verified: `${count(offsets.length, 'node')} within ${SKEW_SECONDS.warning} s of the API server`,
    findings: [
      ...gaps,
      ...about(offBy(SKEW_SECONDS.failure), {
        severity: 'failure',
        reason: 'ClockWrong',
        message: `These nodes' clocks are over a minute from the API server's. ${harm}`,
        fix: `On each: ${SET_CLOCK} To boot on time in an outage, a Pi needs a time server at its site.`,
      }),
      ...about(offBy(SKEW_SECONDS.warning, SKEW_SECONDS.failure), {
        severity: 'warning',
        reason: 'ClockSkewed',
        message: `These nodes' clocks are over ${SKEW_SECONDS.warning} s from the API server's. ${harm}`,
        fix: `On each: ${SET_CLOCK}`,
      }),
      ...about(Math.abs(offsetSeconds) > SKEW_SECONDS.warning ? [server] : [], {
        severity: 'warning',
        reason: 'ReferenceInDoubt',
        message: "The API server's clock, which the nodes are judged by, differs from this machine's.",
        fix: `On whichever is wrong: ${SET_CLOCK}`,
      }),
      ...about(
        earlier.map(({ node }) => nodeSubject({ name: node })),
        {
          severity: 'unknown',
          reason: 'EarlierAgent',
          message: "The agents of these nodes are of an earlier release, which does not report its node's clock.",
          fix: 'Let the upgrade reach them, and run this again.',
        },
      ),
    ],
  };
}
