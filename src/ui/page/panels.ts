// The parts of the page that are words and tables.
import type { Hop, OperatorView, Seconds, SinkView, View } from '../view.ts';
import { bar, type Child, classes, html, table } from './dom.ts';
import { duration, figure, isTurnedDown, knobs, moment, money, rate, sentence } from './format.ts';
import { roomOn } from './graph.ts';

const MOST_DECISIONS = 200;
const MOST_NODES = 200;
const MOST_WAITS = 3;
/** With more sinks than this, only the selected one, or else the worst, is split into hops. */
const MOST_SPLIT_SINKS = 3;

type Latencies = Pick<SinkView, 'measuredSeconds' | 'predictedSeconds'>;

const latencyOf = ({ measuredSeconds, predictedSeconds }: Latencies): Seconds | undefined =>
  measuredSeconds ?? predictedSeconds;
const sizeOf = (seconds: Seconds | undefined): number => (seconds === null ? Number.MAX_VALUE : (seconds ?? 0));
/** The figures that a sink's target is for. */
const targeted = (sink: SinkView): Latencies => sink.percentile ?? sink;
const isLate = (sink: SinkView): boolean => sizeOf(latencyOf(targeted(sink))) > (sink.targetSeconds ?? Infinity);
const measuredWord = ({ source }: View): string => (source === 'simulation' ? 'Simulated' : 'Measured');

/** The sink nearest to its latency target, or furthest past it; with no targets, the slowest. */
function worstSink({ sinks }: View): SinkView | undefined {
  const withTargets = sinks.filter(({ targetSeconds }) => targetSeconds !== undefined);
  const badness = (sink: SinkView): number =>
    sizeOf(latencyOf(targeted(sink))) / Math.max(sink.targetSeconds ?? 1, 1e-9);
  return (withTargets.length > 0 ? withTargets : sinks).toSorted((a, b) => badness(b) - badness(a))[0];
}

export function conditions(view: View): Child {
  return view.conditions.map(({ type, reason, message }) => {
    // A suspended app is Ready, for the tools that wait on it, but must not look as if it ran.
    if (type === 'Ready' && view.isSuspended) return html('span', { class: 'chip', title: message }, reason);
    const label = type === 'Ready' ? type : `${type}: ${reason}`;
    return html('span', { class: `chip ${type.toLowerCase()}`, title: message }, label);
  });
}

export function notices({ notice, conditions: holding, violations }: View): Child {
  const troubles = holding
    .filter(({ type }) => type === 'Stalled' || type === 'Degraded')
    .map(({ message }) => message);
  const broken =
    violations.length > 3
      ? [...violations.slice(0, 3), `and ${violations.length - 3} more broken constraints`]
      : violations;
  return [
    notice !== undefined && html('p', { class: 'notice' }, notice),
    [...troubles, ...broken].map((message) => html('p', { class: 'notice trouble' }, sentence(message))),
  ];
}

export function summary(view: View): Child {
  const { activity, waitingFor, recommendation, bottleneck, source } = view;
  const { objective, costs, costPerMonth = 0, watts = 0, saving } = view;
  const card = (title: string, headline: string, tone: string, ...body: Child[]): HTMLElement =>
    html('section', { class: 'card' }, html('h2', {}, title), html('strong', { class: tone }, headline), body);
  const line = (text: string): HTMLElement => html('p', {}, sentence(text));
  const sink = worstSink(view);
  const isMoving = activity.reason === 'Migrating';
  const gain = recommendation?.gainPercent === undefined ? '' : `, to gain ${figure(recommendation.gainPercent)}%`;
  const moves = recommendation?.migrations.map(({ operator, to }) => `${operator} to ${to}`) ?? [];
  const state = { live: isMoving ? 'Moving' : 'Not moving', plan: 'Planned', simulation: 'Simulated' };
  return [
    sink &&
      card(
        `Latency at ${sink.name}${sink.percentile ? `, p${sink.percentile.rank}` : ''}`,
        duration(latencyOf(targeted(sink))),
        isLate(sink) ? 'bad' : '',
        line(latencyRemark(view, sink)),
      ),
    card(
      'Placement',
      view.isSuspended ? 'Suspended' : state[source === 'status' ? 'live' : source],
      isMoving ? 'busy' : '',
      line(activity.message),
      moves.length > 0 &&
        line(`the best plan moves ${moves.length > 3 ? `${moves.length} operators` : moves.join(', ')}${gain}`),
    ),
    waitingFor.length > 0 &&
      card(
        'Waiting for',
        waitingFor.length > MOST_WAITS ? `${waitingFor.length} nodes` : waitingFor.map(({ node }) => node).join(', '),
        'bad',
        waitingFor.slice(0, MOST_WAITS).map(({ node, failoverTime, message }) => {
          const end = failoverTime === undefined ? 'with no deadline' : `until ${moment(failoverTime)}`;
          return html('p', {}, `${node}, ${end}: ${message}`);
        }),
      ),
    bottleneck &&
      card(
        'Bottleneck',
        bottleneck.subject,
        (bottleneck.utilizationPercent ?? 100) > 85 ? 'bad' : '',
        line(bottleneck.message),
      ),
    costs &&
      card(
        objective === 'Latency' ? 'Cost' : `Cost, planned for ${objective.toLowerCase()}`,
        `${money(costPerMonth)} a month`,
        '',
        line(
          `cores ${money(costs.cores)}, events ${money(costs.events)}, Headwater's own traffic ${money(costs.overhead + costs.agents)}; ${figure(watts)} W`,
        ),
        saving && line(saving.message),
      ),
  ];
}

function latencyRemark(view: View, sink: SinkView): string {
  const { targetSeconds } = sink;
  const { measuredSeconds, predictedSeconds } = targeted(sink);
  const origin =
    measuredSeconds === undefined
      ? 'predicted, not measured'
      : `${measuredWord(view)}; predicted ${duration(predictedSeconds)}`;
  if (latencyOf(targeted(sink)) === undefined) return 'not measured yet';
  return targetSeconds === undefined
    ? origin
    : `${origin}; ${isLate(sink) ? 'over' : 'within'} its target of ${duration(targetSeconds)}`;
}

export function selection({ operators }: View, selected: string | undefined): Child {
  const operator = operators.find(({ name }) => name === selected);
  if (!operator) return 'Select an operator to trace its paths and see why it runs where it does.';
  const { name, node = 'no node', why } = operator;
  return [html('b', {}, name), ` on ${node}: ${why}.`];
}

export function hops(view: View, selected: string | undefined): Child {
  const chosen = view.sinks.find(({ name }) => name === selected) ?? worstSink(view);
  const isSplit = (sink: SinkView): boolean => view.sinks.length <= MOST_SPLIT_SINKS || sink === chosen;
  const hasMeasurements = view.source !== 'plan';
  const rows = view.sinks
    .toSorted((a, b) => Number(isSplit(b)) - Number(isSplit(a)))
    .map((sink) => sinkRows(sink, isSplit(sink) ? sink.hops : [], hasMeasurements));
  return table(['Sink and hop', ...(hasMeasurements ? [measuredWord(view)] : []), 'Predicted', ''], rows);
}

/** The bars of a sink's hops are to the scale of the longest of them. */
function sinkRows(sink: SinkView, shown: Hop[], hasMeasurements: boolean): Child {
  const longest = Math.max(1e-9, ...shown.flatMap((hop) => [hop.measuredSeconds ?? 0, hop.predictedSeconds ?? 0]));
  const figures = ({ measuredSeconds, predictedSeconds }: Latencies, tone = ''): Child => [
    hasMeasurements && html('td', { class: `number ${tone}` }, duration(measuredSeconds)),
    html('td', { class: `number ${hasMeasurements ? '' : tone}` }, duration(predictedSeconds)),
  ];
  const hopRow = (hop: Hop): HTMLElement => {
    const { from, to, share, measuredSeconds, predictedSeconds } = hop;
    const part = share < 0.995 && html('small', {}, ` ${figure(100 * share)}% of events`);
    const bars = [
      measuredSeconds !== undefined && bar(measuredSeconds / longest, 'measured'),
      bar(sizeOf(predictedSeconds) / longest, 'predicted'),
    ];
    const name = html('td', {}, from === undefined ? to : `${from} → ${to}`, part);
    return html('tr', { class: 'hop' }, name, figures(hop), html('td', { class: 'bars' }, bars));
  };
  const target = sink.targetSeconds !== undefined && html('small', {}, ` target ${duration(sink.targetSeconds)}`);
  const row = (of: Latencies, ...remarks: Child[]): HTMLElement => {
    const tone = of === targeted(sink) && isLate(sink) ? 'bad' : '';
    return html('tr', { class: 'sink' }, html('td', {}, pick(sink.name), remarks), figures(of, tone), html('td'));
  };
  const { percentile } = sink;
  const totals = percentile ? [row(percentile, ` p${percentile.rank}`, target), row(sink, ' mean')] : row(sink, target);
  return [totals, shown.map(hopRow)];
}

export function nodes(view: View): Child {
  const hosted = (node: string): OperatorView[] => view.operators.filter((operator) => operator.node === node);
  const used = new Set(view.operators.map(({ node }) => node));
  const sorted = view.nodes.toSorted((a, b) => Number(used.has(b.name)) - Number(used.has(a.name)));
  const rows = sorted.slice(0, MOST_NODES).map((node) => {
    const { name, site = '–', speed, remarks, recognition } = node;
    const turned = hosted(name).filter((operator) => knobs(operator).length > 0);
    const settings = turned.map((one) =>
      html('div', { class: isTurnedDown(one) ? 'warn' : '' }, `${one.name}: ${knobs(one).join(', ')}`),
    );
    const isFull = hosted(name).some(({ throughputPercent }) => throughputPercent !== undefined);
    return html(
      'tr',
      {},
      html(
        'td',
        { title: recognition },
        name,
        remarks.length > 0 && html('small', { class: 'warn' }, ` ${remarks.join(', ')}`),
      ),
      html('td', { class: 'whole', title: recognition }, site),
      html('td', { class: 'number' }, speed === undefined ? '–' : figure(speed)),
      html('td', {}, roomOn(node) ?? '–'),
      html('td', {}, settings.length > 0 ? settings : isFull ? 'full' : '–'),
    );
  });
  const rest = sorted.length > MOST_NODES && html('p', { class: 'empty' }, `and ${sorted.length - MOST_NODES} more`);
  return [table(['Node', 'Site', 'Speed', 'CPU', 'Knobs'], rows), rest];
}

export function operators(view: View, selected: string | undefined): Child {
  const rows = view.operators.map(({ name, node = '–', movingFrom, eventsPerSecond, cpuCores, why, lastError }) =>
    html(
      'tr',
      { class: classes({ selected: name === selected }) },
      html('td', {}, pick(name)),
      html('td', { class: 'whole' }, movingFrom === undefined ? node : `${movingFrom} → ${node}`),
      html('td', { class: 'number' }, rate(eventsPerSecond)),
      html('td', { class: 'number' }, cpuCores?.toFixed(3) ?? '–'),
      html(
        'td',
        {},
        sentence(why),
        lastError && html('div', { class: 'bad' }, `Error at ${moment(lastError.time)}: ${lastError.message}`),
      ),
    ),
  );
  return table(['Operator', 'Node', 'Events', 'Cores', 'Why there'], rows);
}

export function decisions(view: View): Child {
  if (view.decisions.length === 0) return html('p', { class: 'empty' }, 'None yet.');
  const items = view.decisions
    .slice(-MOST_DECISIONS)
    .map(({ time, reason, message }) =>
      html('li', {}, html('time', {}, moment(time)), html('div', {}, html('b', {}, reason), ' ', message)),
    );
  return html('ol', {}, items.reverse());
}

function pick(operator: string): HTMLElement {
  return html('button', { type: 'button', 'data-operator': operator }, operator);
}
