// A plant's nodes, as Kubernetes and their agents show them to the controller's real observation code. Time is simulated.
import { takeReport } from '../../src/controller/agents/intake.ts';
import { NodeObject } from '../../src/controller/cluster/objects.ts';
import { observeCluster } from '../../src/controller/observe/cluster.ts';
import { scopeOf } from '../../src/controller/observe/scope.ts';
import { World } from '../../src/controller/observe/world.ts';
import { restore } from '../../src/policy/state.ts';
import { step } from '../../src/policy/step.ts';
import { plan } from '../../src/placement/plan.ts';
import { loop } from './scenario.ts';

export const TICK_SECONDS = 5;
const EPOCH_SECONDS = 1.8e9;
const PINS = { sensor: 'pi-1', clean: 'pi-2', detect: 'pi-2', alarm: 'pi-1' };
const REPORT = { links: [], operators: [] };

const template = (name: string, site: string) =>
  NodeObject.parse({
    metadata: {
      ...{ name, uid: name, resourceVersion: '1', creationTimestamp: '2020-01-01T00:00:00Z' },
      labels: { 'headwater.dev/site': site, 'headwater.dev/tier': site === 'cloud' ? 'cloud' : 'edge' },
    },
    status: { allocatable: { cpu: '4', memory: '1Gi' }, conditions: [{ type: 'Ready', status: 'True' }] },
  });
const NODES = [template('cloud-1', 'cloud'), template('pi-1', 'plant'), template('pi-2', 'plant')];

export class Machine {
  /** How long each daemon takes to reconnect after a cut. */
  agentDelaySeconds = 0;
  kubeletDelaySeconds = 10;
  /** How long after the kubelet its agent starts, at a boot. If negative, the agent is the first. */
  agentBootSeconds = 10;
  notReadyAfterSeconds = 45;
  clockErrorSeconds = 0;
  isOn = true;
  /** It tells the API server that it is NotReady as it goes down. */
  isGraceful = false;
  bootedSeconds = -Infinity;
  heartbeatSeconds = 0;
  status = 'True';

  constructor(public object: NodeObject) {}
}

/** The functions, which hold state, are on pi-2. pi-1 is the other node of its site. */
export class Plant {
  readonly machines = Object.fromEntries(NODES.map((object) => [object.metadata.name, new Machine(object)]));
  nowSeconds = 0;
  controllerClockErrorSeconds = 0;
  /** When pi-2 was given up. */
  givenUpSeconds: number | undefined;
  decision;
  #isCut = false;
  #healedSeconds = -Infinity;
  #world;
  #state;
  #stepSeconds = 0;
  readonly #spec;
  readonly #isGivenUp;

  /** By default the whole of `step` decides. */
  constructor(failover?: { after: string }, isGivenUp?: (observation, nowSeconds: number) => boolean) {
    this.#spec = { ...SPEC, failover };
    this.#isGivenUp = isGivenUp;
    this.restartController();
  }

  get clockSeconds(): number {
    return EPOCH_SECONDS + this.nowSeconds + this.controllerClockErrorSeconds;
  }

  restartController(): this {
    const objects = () => Object.values(this.machines).map(({ object }) => object);
    const view = { nodes: { values: objects }, podsOn: () => [] };
    this.#world = new World(view as never, {} as never, this.clockSeconds);
    this.#state = restore({ ...this.decision?.status, placement: PINS });
    this.#stepSeconds = 0;
    return this;
  }

  setCut(isCut: boolean): this {
    if (this.#isCut && !isCut) this.#healedSeconds = this.nowSeconds;
    this.#isCut = isCut;
    return this;
  }

  setOn(name: string, isOn: boolean): this {
    const machine = this.machines[name];
    if (isOn && !machine.isOn) machine.bootedSeconds = this.nowSeconds;
    if (!isOn && machine.isGraceful && this.#reaches(machine, 'kubelet')) this.#mark(machine, 'False');
    machine.isOn = isOn;
    return this;
  }

  /** Stops early once pi-2 has been given up. */
  wait(seconds: number): this {
    for (const end = this.nowSeconds + seconds; this.nowSeconds < end; this.nowSeconds += TICK_SECONDS) {
      if (this.givenUpSeconds !== undefined) break;
      for (const machine of Object.values(this.machines)) this.#hear(machine);
      if (this.#decide()) this.givenUpSeconds = this.nowSeconds;
    }
    return this;
  }

  isHeard(name: string): boolean {
    return this.#reaches(this.machines[name], 'agent') || this.#reaches(this.machines[name], 'kubelet');
  }

  #reaches(machine: Machine, daemon: 'agent' | 'kubelet'): boolean {
    if (machine === this.machines['cloud-1']) return true;
    const bootSeconds = Math.max(0, daemon === 'agent' ? machine.agentBootSeconds : -machine.agentBootSeconds);
    const delaySeconds = daemon === 'agent' ? machine.agentDelaySeconds : machine.kubeletDelaySeconds;
    const fromSeconds = Math.max(machine.bootedSeconds + bootSeconds, this.#healedSeconds + delaySeconds);
    return machine.isOn && !this.#isCut && this.nowSeconds >= fromSeconds;
  }

  #hear(machine: Machine): void {
    if (this.#reaches(machine, 'kubelet')) {
      machine.heartbeatSeconds = this.nowSeconds;
      this.#mark(machine, 'True');
    } else if (this.nowSeconds >= machine.heartbeatSeconds + machine.notReadyAfterSeconds) {
      this.#mark(machine, 'Unknown');
    }
    if (!this.#reaches(machine, 'agent')) return;
    const node = this.#world.map.nodes.get(machine.object.metadata.name);
    takeReport(this.#world, undefined as never, { node, report: REPORT }, this.clockSeconds);
  }

  /** The control plane writes Unknown. The kubelet writes the others, by its own clock. */
  #mark(machine: Machine, status: string): void {
    if (machine.status === status) return;
    const sinceSeconds = EPOCH_SECONDS + this.nowSeconds + (status === 'Unknown' ? 0 : machine.clockErrorSeconds);
    machine.status = status;
    machine.object = {
      ...machine.object,
      isReady: status === 'True',
      isUnreachable: status === 'Unknown',
      sinceSeconds,
    };
    this.#world.nodesChanged();
    this.#stepSeconds = 0;
  }

  #decide(): boolean {
    if (this.nowSeconds < this.#stepSeconds) return false;
    const [spec, nowSeconds, world] = [this.#spec, this.clockSeconds, this.#world];
    const scope = scopeOf(spec, Object.values(PINS), world.map);
    const cluster = observeCluster(world, { app: { namespace: 'n', name: 'a', uid: 'u' }, spec, scope, nowSeconds });
    const observation = { spec, cluster, operators: OPERATORS, moveAllowance: 4 };
    // The controller looks again when a node changes, and every 5 s while an app is Degraded.
    this.#stepSeconds = this.nowSeconds + (cluster.notReady.size > 0 ? TICK_SECONDS : 300);
    if (this.#isGivenUp) return this.#isGivenUp(observation, nowSeconds);
    const planner = (problem, options) => plan(problem, { ...options, budget: 10 });
    this.decision = step(this.#state, observation, nowSeconds, planner);
    this.#state = this.decision.state;
    return this.decision.lost.length > 0;
  }
}

const SPEC = loop({ initial: 'Planned', interval: '5m' });
const OPERATORS = new Map(
  Object.entries(PINS).map(([name, node]) => [
    name,
    { pinnedNode: node, activeNode: node, podNodes: [node], rollout: { state: 'Settled', sinceSeconds: 0 } as const },
  ]),
);
