// The demo on the lab: apply the example, send readings, and watch.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../system/wait.ts';
import type { Workspace } from '../workspace.ts';
import { APP, APP_FILE, type DemoResult, type Placement } from './result.ts';
import { Presses, READINGS_PER_SECOND } from './presses.ts';

const SITE = 'plant-a';

/** The placement counts as settled once it has stood this long; the latency after is taken over that time. */
const SETTLE_SECONDS = 12;
const PATIENCE_SECONDS = 180;
const TELL_EVERY_SECONDS = 5;

type Narrate = (message: string) => void;

/** Follows an app's status, and tells what changes. */
class Observer {
  placement: Placement;
  migrations = 0;
  readonly #space: Workspace;
  readonly #tell: Narrate;
  readonly #told = new Set<string>();

  constructor(space: Workspace, placement: Placement, tell: Narrate) {
    this.#space = space;
    this.placement = placement;
    this.#tell = tell;
  }

  /** Whether nothing has moved since the last look, and nothing is moving. */
  async isStill(): Promise<boolean> {
    const { placement = {}, decisions = [], conditions = [] } = await this.#space.status(APP);
    for (const { time, message } of decisions) {
      if (!this.#told.has(time + message)) this.#tell(`The controller says: ${message}`);
      this.#told.add(time + message);
    }
    const moved = Object.entries(placement).filter(([name, node]) => this.placement[name] !== node);
    for (const [name, node] of moved) this.#tell(`${name} moves from ${this.placement[name] ?? '?'} to ${node}.`);
    this.migrations += moved.length;
    this.placement = placement;
    return moved.length === 0 && !conditions.some(({ type, status }) => type === 'Reconciling' && status === 'True');
  }
}

/** The numbers of the readings at which the first move began and the last one ended. */
async function watchUntilSettled(observer: Observer, presses: Presses, tell: Narrate): Promise<[number, number]> {
  let began: number | undefined;
  let ended = 0;
  for (let seconds = 1; seconds <= PATIENCE_SECONDS; seconds++) {
    if (!(await observer.isStill())) {
      began ??= presses.sent;
      ended = presses.sent;
    }
    const settled = observer.migrations > 0 && presses.sent - ended >= SETTLE_SECONDS * READINGS_PER_SECOND;
    if (began !== undefined && settled) return [began, ended];
    const recentMs = presses.medianMs(presses.sent - TELL_EVERY_SECONDS * READINGS_PER_SECOND);
    if (seconds % TELL_EVERY_SECONDS === 0) tell(`Sensor to alarm: ${recentMs?.toFixed(1) ?? 'no answer in'} ms.`);
    await sleep(1000);
  }
  throw new Error(`the placement did not move and settle within ${PATIENCE_SECONDS} s`);
}

/** Starts a broker and presses at the edge site. The presses go on until they are stopped or the workspace ends. */
export async function openPlant(space: Workspace): Promise<Presses> {
  await space.startBroker(SITE);
  const presses = new Presses(await space.mqttClient(SITE));
  space.defer(() => presses.stop());
  return presses;
}

/** Runs the demo. `linger` is done at the end, while readings still flow. */
export async function runOnLab(space: Workspace, tell: Narrate, linger?: () => Promise<void>): Promise<DemoResult> {
  tell(`Starting Mosquitto at ${SITE}.`);
  const presses = await openPlant(space);
  tell(`Applying examples/${APP}/app.yaml, which starts in the cloud.`);
  await space.kubectl('apply', `--filename=${APP_FILE}`);
  const { placement: placementBefore = {} } = await space.untilAppReady(APP);
  await presses.start();
  tell(`It is running. Sending ${READINGS_PER_SECOND} readings a second, and leaving the rest to the controller.`);

  const observer = new Observer(space, placementBefore, tell);
  const [began, ended] = await watchUntilSettled(observer, presses, tell);
  await linger?.();
  presses.stop();
  // Answers that never come show in the counts.
  await waitFor('the last answers', () => presses.received === presses.sent, { timeoutSeconds: 15 }).catch(() => false);

  const [beforeP50Ms, afterP50Ms] = [presses.medianMs(0, began), presses.medianMs(ended)];
  if (!beforeP50Ms || !afterP50Ms)
    throw new Error(`no reading was answered ${beforeP50Ms ? 'after' : 'before'} the move`);
  const { migrations, placement: placementAfter } = observer;
  const { sent, received } = presses;
  return { cluster: 'real', beforeP50Ms, afterP50Ms, migrations, sent, received, placementBefore, placementAfter };
}
