// Lays the graph over the cluster: a lane for each node, and a column for each step from the sources. An operator's
// column does not depend on the placement, so a move is a step up or down and the rest of the picture stands still.
import type { NodeView, View } from '../view.ts';

/** With more nodes than this, those that the app does not use are only counted. */
const MOST_LANES_WITH_IDLE = 6;
/** With more operators on the move than this, the places that they leave are not drawn. */
const MOST_GHOSTS = 8;

export interface Cell {
  operator: string;
  column: number;
  /** Its row within its lane. */
  track: number;
  /** Whether it is the outline left where a moving operator was. */
  isGhost: boolean;
}

export interface Lane {
  node: NodeView;
  cells: Cell[];
  tracks: number;
}

export interface Band {
  /** Absent where the sites are not known. */
  site?: string;
  tier?: string;
  lanes: Lane[];
  idleNodes: number;
}

export interface Layout {
  columns: number;
  /** The cloud first. */
  bands: Band[];
}

type Graph = Pick<View, 'operators' | 'streams' | 'nodes'>;

const NO_NODE: NodeView = { name: '', remarks: [] };

export function layOut(graph: Graph): Layout {
  const columns = columnsOf(graph);
  const nodes = [...graph.nodes, ...(graph.operators.some(({ node }) => node === undefined) ? [NO_NODE] : [])];
  const bands = new Map<string | undefined, Band>();
  for (const node of nodes) {
    const band = bands.get(node.site) ?? { site: node.site, tier: node.tier, lanes: [], idleNodes: 0 };
    const lane = laneOf(graph, node, columns);
    if (lane.cells.length > 0 || nodes.length <= MOST_LANES_WITH_IDLE) band.lanes.push(lane);
    else band.idleNodes++;
    bands.set(node.site, band);
  }
  return {
    columns: 1 + Math.max(0, ...columns.values()),
    bands: [...bands.values()]
      .filter(({ lanes }) => lanes.length > 0)
      .sort((a, b) => Number(b.tier === 'cloud') - Number(a.tier === 'cloud')),
  };
}

/** Each operator comes after all that send to it, and a source just before its first receiver. */
function columnsOf({ operators, streams }: Graph): Map<string, number> {
  const columns = new Map<string, number>();
  const columnOf = (name: string): number => {
    const senders = (): number[] => streams.filter(({ to }) => to === name).map(({ from }) => columnOf(from));
    const column = columns.get(name) ?? 1 + Math.max(-1, ...senders());
    columns.set(name, column);
    return column;
  };
  for (const { name } of operators.filter((operator) => columnOf(operator.name) === 0)) {
    const receivers = streams.filter(({ from }) => from === name).map(({ to }) => columnOf(to));
    if (receivers.length > 0) columns.set(name, Math.min(...receivers) - 1);
  }
  return columns;
}

/** An operator keeps to the track of a sender on the same node where it can, so that chains run straight. */
function laneOf({ operators, streams }: Graph, node: NodeView, columns: ReadonlyMap<string, number>): Lane {
  const hasGhosts = operators.filter(({ movingFrom }) => movingFrom !== undefined).length <= MOST_GHOSTS;
  const waiting = operators
    .filter(({ node: host = '', movingFrom }) => host === node.name || (hasGhosts && movingFrom === node.name))
    .map(({ name, node: host = '' }) => ({
      operator: name,
      column: columns.get(name) ?? 0,
      isGhost: host !== node.name,
    }));
  const cells: Cell[] = [];
  for (const column of [...new Set(waiting.map((cell) => cell.column))].sort((a, b) => a - b)) {
    const wishOf = (operator: string): number | undefined =>
      cells.findLast((cell) => streams.some(({ from, to }) => from === cell.operator && to === operator))?.track;
    const here = waiting
      .filter((cell) => cell.column === column)
      .map((cell) => ({ cell, wish: wishOf(cell.operator) }));
    const taken = new Set<number>();
    for (const { cell, wish = 0 } of here.sort((a, b) => (a.wish ?? operators.length) - (b.wish ?? operators.length))) {
      let track = wish;
      while (taken.has(track)) track++;
      taken.add(track);
      cells.push({ ...cell, track });
    }
  }
  return { node, cells, tracks: Math.max(0, ...cells.map(({ track }) => track + 1)) };
}

/** An operator, and all that are upstream or downstream of it. */
export function lineageOf({ streams }: Pick<View, 'streams'>, operator: string): Set<string> {
  const reach = (near: 'from' | 'to', far: 'from' | 'to'): Set<string> => {
    const found = new Set([operator]);
    for (const name of found) for (const stream of streams) if (stream[near] === name) found.add(stream[far]);
    return found;
  };
  return new Set([...reach('from', 'to'), ...reach('to', 'from')]);
}
