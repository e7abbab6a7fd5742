// What operators' reports say of a pause that the routes have asked for. Pure.
import { streamId } from '../../api/spec.ts';
import type { Route } from '../../graph/compile.ts';
import type { OperatorReport, OutputReport } from '../../protocol/operator.ts';
import { activePod, type PodFacts } from '../agents/pod-facts.ts';
import { isFresh } from '../agents/reports.ts';

/** An app's pods at one moment. */
export interface PodsNow {
  /** By instance. */
  pods: ReadonlyMap<string, readonly PodFacts[]>;
  nowSeconds: number;
}

/** The report of an instance's active pod, if it is recent. */
export function presentReport({ pods, nowSeconds }: PodsNow, instance: string): OperatorReport | undefined {
  const heard = activePod(pods.get(instance) ?? [])?.heard;
  return isFresh(heard, nowSeconds) ? heard?.report : undefined;
}

export function hasStarted({ pods }: PodsNow, instance: string): boolean {
  return pods.get(instance)?.some(({ pod }) => pod.hasStarted) ?? false;
}

function outputOf(now: PodsNow, { from, to, stream }: Route): OutputReport | undefined {
  const outputs = presentReport(now, from.instance)?.outputs;
  return outputs?.find((output) => output.to === to.instance && output.carries === stream.carries);
}

/** Whether a route's sender has paused for `generation`, and all that it sent there has been acknowledged. */
export function isDrained(now: PodsNow, route: Route, generation: number): boolean {
  const isPaused = presentReport(now, route.from.instance)?.pausedFor === generation;
  return isPaused && (outputOf(now, route)?.spooledBytes ?? 0) === 0;
}

/** Why pausing a route's sender would not drain it. */
export function obstacleToDrain(now: PodsNow, route: Route): string | undefined {
  const silent = [route.from, route.to].find(({ instance }) => !presentReport(now, instance));
  if (silent) return `"${silent.operator.name}" is not running, or is out of reach`;
  if (presentReport(now, route.from.instance)?.bodyReady === undefined)
    return `"${route.from.operator.name}" runs a release that cannot pause, until its upgrade is done`;
  return outputOf(now, route)?.connected === false ? `stream ${streamId(route.stream)} is not connected` : undefined;
}

/** Why a route whose sender was asked to pause is not drained. */
export function backlogOf(now: PodsNow, route: Route): string {
  const events = outputOf(now, route)?.spooledEvents ?? 0;
  return (
    obstacleToDrain(now, route) ??
    (events > 0
      ? `stream ${streamId(route.stream)} still held ${events} events`
      : `"${route.from.operator.name}" did not pause`)
  );
}
