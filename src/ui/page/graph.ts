// Draws the layout: the sites and nodes down the left, and the operators and streams over their lanes.
import type { NodeView, OperatorView, StreamView, View } from '../view.ts';
import { bar, classes, html, svg } from './dom.ts';
import { bitRate, duration, isTurnedDown, knobs, rate, size } from './format.ts';
import { type Band, layOut, lineageOf } from './layout.ts';

const LABELS_WIDTH = 176;
const BAND_TITLE_HEIGHT = 26;
const MARGIN = 16;
const CHARACTER_WIDTH = 7;
const MOST_ROOMY_OPERATORS = 24;

/** In pixels. A column holds a box and the gap after it; a track holds a box and the gutter below it. */
const ROOMY = { boxHeight: 42, track: 58, gap: 46, leastColumn: 142, mostColumn: 250, widestStream: 9 };
const DENSE = { boxHeight: 20, track: 28, gap: 26, leastColumn: 100, mostColumn: 190, widestStream: 5 };

interface Box {
  x: number;
  /** The vertical centre of the box. */
  y: number;
  site: string | undefined;
}

interface Canvas {
  scale: typeof ROOMY;
  columnWidth: number;
  boxWidth: number;
  boxes: Map<string, Box>;
  ghosts: Map<string, Box>;
  /** Whether an operator is outside the selected one's lineage. */
  isFaint: (operator: string) => boolean;
}

interface Backdrop {
  labels: Element[];
  stripes: Element[];
  captions: Element[];
  height: number;
}

export function drawGraph(view: View, selected: string | undefined, availableWidth: number): HTMLElement {
  const { columns, bands } = layOut(view);
  const scale = view.operators.length <= MOST_ROOMY_OPERATORS ? ROOMY : DENSE;
  const room = availableWidth - LABELS_WIDTH;
  const fitted = Math.floor((room - 2 * MARGIN + scale.gap) / columns);
  const columnWidth = Math.max(scale.leastColumn, Math.min(scale.mostColumn, fitted));
  const gap = Math.max(scale.gap, Math.min(columnWidth - 140, 0.36 * columnWidth));
  const lineage = selected === undefined ? undefined : lineageOf(view, selected);
  const canvas: Canvas = {
    scale,
    columnWidth,
    boxWidth: columnWidth - gap,
    boxes: new Map(),
    ghosts: new Map(),
    isFaint: (operator) => lineage?.has(operator) === false,
  };
  const width = Math.max(room, 2 * MARGIN + columns * columnWidth - gap);
  const { labels, stripes, captions, height } = placeLanes(view, bands, canvas, width);
  const mostEvents = Math.max(...view.streams.map(({ eventsPerSecond }) => eventsPerSecond));
  const picture = svg(
    'svg',
    {
      width,
      height,
      class: scale === DENSE ? 'dense' : undefined,
      role: 'group',
      'aria-label': 'Operators on their nodes',
    },
    stripes,
    view.streams.map((stream) => drawStream(stream, mostEvents, canvas)),
    view.operators.map((operator) => drawGhost(operator, canvas)),
    captions,
    view.operators.map((operator) => drawOperator(operator, operator.name === selected, canvas)),
  );
  return html('div', { class: 'lanes' }, html('div', { class: 'labels' }, labels), picture);
}

/** Stacks the lanes, and notes on the canvas where each box goes. */
function placeLanes(view: View, bands: Band[], canvas: Canvas, width: number): Backdrop {
  const { scale, columnWidth } = canvas;
  const { labels, stripes, captions }: Omit<Backdrop, 'height'> = { labels: [], stripes: [], captions: [] };
  let top = 0;
  const add = (label: HTMLElement, height: number, kind: string, caption?: string): void => {
    label.className = kind;
    label.style.height = `${height}px`;
    labels.push(label);
    stripes.push(svg('rect', { class: kind, y: top, width, height }));
    if (caption) captions.push(svg('text', { class: `caption ${kind}`, x: MARGIN, y: top + 17 }, caption));
    else stripes.push(svg('line', { class: 'rule', x2: width, y1: top + height - 0.5, y2: top + height - 0.5 }));
    top += height;
  };
  for (const band of bands) {
    const { site, tier = 'unknown', lanes } = band;
    const title = html(
      'div',
      { title: site },
      html('b', {}, site ?? 'Site unknown'),
      band.tier && html('span', {}, tier),
    );
    add(title, BAND_TITLE_HEIGHT, `site ${tier}`, captionOf(view, band));
    for (const { node, cells, tracks } of lanes) {
      const height = Math.max(tracks * scale.track + 10, 42);
      const first = top + (height - (tracks - 1) * scale.track) / 2;
      for (const { operator, column, track, isGhost } of cells) {
        const box = { x: MARGIN + column * columnWidth, y: first + track * scale.track, site };
        (isGhost ? canvas.ghosts : canvas.boxes).set(operator, box);
      }
      add(nodeLabel(node), height, `lane ${tier}`);
    }
  }
  return { labels, stripes, captions, height: top };
}

/** An edge site's caption has its links; a link between two cloud sites goes with the second. */
function captionOf({ links, nodes }: View, { site, tier, idleNodes }: Band): string {
  const isCloud = (name: string): boolean => nodes.some((node) => node.site === name && node.tier === 'cloud');
  const own = links.flatMap(({ between: [a, b], latencySeconds, usedBitsPerSecond, bitsPerSecond, isGuess }) => {
    const other = a === site ? b : a;
    const isOwn =
      (a === site || b === site) &&
      (tier === 'cloud' ? b === site && isCloud(a) : isCloud(other) || usedBitsPerSecond > 0);
    const use = `${bitRate(usedBitsPerSecond)} of ${bitRate(bitsPerSecond)}`;
    return isOwn ? [`${duration(latencySeconds)} to ${other}, ${use}${isGuess ? ' (not measured)' : ''}`] : [];
  });
  const idle = idleNodes > 0 ? [`${idleNodes} more ${idleNodes === 1 ? 'node' : 'nodes'}, unused`] : [];
  return [...own.slice(0, 3), ...idle].join('  ·  ');
}

function nodeLabel(node: NodeView): HTMLElement {
  const { name, remarks, recognition } = node;
  const below = remarks.length > 0 ? html('small', { class: 'warn' }, remarks.join(', ')) : roomOn(node);
  return html(
    'div',
    { title: [name, recognition ?? []].flat().join('\n') },
    html('span', {}, name || 'No node'),
    below,
  );
}

/** The measured headroom against its target or, with no cluster to measure, the app's share of the CPU. */
export function roomOn({
  headroomPercent,
  headroomTargetPercent,
  usedCores,
  cores,
}: NodeView): HTMLElement | undefined {
  if (headroomTargetPercent !== undefined) {
    if (headroomPercent === undefined) return html('small', {}, 'headroom unknown');
    const kind = headroomPercent < headroomTargetPercent ? 'short' : 'ample';
    const meter = bar(headroomPercent / 100, kind, headroomTargetPercent / 100);
    return html('small', { class: 'room' }, meter, `${headroomPercent.toFixed(0)}% free`);
  }
  if (usedCores === undefined || !cores) return undefined;
  const share = usedCores / cores;
  return html(
    'small',
    { class: 'room' },
    bar(share, 'predicted'),
    share === 0 ? 'no load' : `app uses ${Math.ceil(100 * share)}%`,
  );
}

function drawStream(stream: StreamView, mostEvents: number, canvas: Canvas): SVGElement | undefined {
  const { scale, boxWidth, columnWidth, boxes, isFaint } = canvas;
  const { from, to, carries, eventsPerSecond, bitsPerSecond, spooledBytes } = stream;
  const [sender, receiver] = [boxes.get(from), boxes.get(to)];
  if (!sender || !receiver) return undefined;
  const gap = columnWidth - boxWidth;
  const bend = (x: number, y: number, toY: number): string =>
    `C${x + gap / 2},${y} ${x + gap / 2},${toY} ${x + gap},${toY}`;
  const [left, lastGap] = [sender.x + boxWidth, receiver.x - gap];
  // A stream that skips columns runs along the gutter between two tracks, where no box is.
  const gutter = sender.y + (receiver.y < sender.y ? -scale.track : scale.track) / 2;
  const route =
    lastGap - left < 1
      ? bend(left, sender.y, receiver.y)
      : `${bend(left, sender.y, gutter)} H${lastGap} ${bend(lastGap, gutter, receiver.y)}`;
  const spool = spooledBytes === undefined ? '' : `, ${size(spooledBytes)} waiting on disk`;
  return svg(
    'path',
    {
      class: classes({
        stream: true,
        crossing: sender.site !== receiver.site,
        errors: carries === 'Errors',
        spooling: spooledBytes !== undefined,
        faint: isFaint(from) || isFaint(to),
      }),
      d: `M${left},${sender.y} ${route}`,
      'stroke-width': 1.2 + (mostEvents > 0 ? (scale.widestStream - 1.2) * Math.sqrt(eventsPerSecond / mostEvents) : 0),
    },
    svg('title', {}, `${from} → ${to}: ${rate(eventsPerSecond)}, ${bitRate(bitsPerSecond)}${spool}`),
  );
}

function drawGhost(
  { name }: OperatorView,
  { scale, boxWidth, boxes, ghosts, isFaint }: Canvas,
): SVGElement | undefined {
  const [ghost, box] = [ghosts.get(name), boxes.get(name)];
  if (!ghost || !box) return undefined;
  const way = Math.sign(box.y - ghost.y);
  const [x, start, end] = [
    box.x + boxWidth / 2,
    ghost.y + (way * scale.boxHeight) / 2,
    box.y - (way * scale.boxHeight) / 2,
  ];
  return svg(
    'g',
    { class: classes({ ghost: true, faint: isFaint(name) }) },
    svg('rect', { x: ghost.x, y: ghost.y - scale.boxHeight / 2, width: boxWidth, height: scale.boxHeight, rx: 6 }),
    svg('text', { x, y: ghost.y + 4 }, clip(name, boxWidth)),
    svg('path', { class: 'shaft', d: `M${x},${start} V${end - way * 7}` }),
    svg('path', { class: 'head', d: `M${x},${end} l-5,${-way * 9} h10 z` }),
  );
}

function drawOperator(
  operator: OperatorView,
  isSelected: boolean,
  { scale, boxWidth, boxes, isFaint }: Canvas,
): SVGElement | undefined {
  const { name, kind, node, why, eventsPerSecond, movingFrom } = operator;
  const box = boxes.get(name);
  if (!box) return undefined;
  const isRoomy = scale === ROOMY;
  const isEnd = kind === 'source' || kind === 'sink';
  const detail = isTurnedDown(operator) ? knobs(operator).slice(-1).join() : `${kind} · ${rate(eventsPerSecond)}`;
  return svg(
    'g',
    {
      class: classes({
        operator: true,
        end: isEnd,
        moving: movingFrom !== undefined,
        lowered: isTurnedDown(operator),
        selected: isSelected,
        faint: isFaint(name),
      }),
      transform: `translate(${box.x + boxWidth / 2},${box.y})`,
      role: 'button',
      tabindex: 0,
      'aria-label': `${name} on ${node ?? 'no node'}`,
      'data-operator': name,
    },
    svg('title', {}, `${name}: ${why}`),
    svg('rect', {
      x: -boxWidth / 2,
      y: -scale.boxHeight / 2,
      width: boxWidth,
      height: scale.boxHeight,
      rx: isEnd ? scale.boxHeight / 2 : 6,
    }),
    svg('text', { class: 'name', y: isRoomy ? -2 : 4 }, clip(name, isRoomy ? boxWidth : 1.15 * boxWidth)),
    isRoomy && svg('text', { class: 'detail', y: 13 }, clip(detail, 1.3 * boxWidth)),
  );
}

/** Shortens a name by cutting out its middle, since names in a large app often differ only at their ends. */
function clip(text: string, width: number): string {
  const most = Math.floor((width - 12) / CHARACTER_WIDTH);
  return text.length <= most ? text : `${text.slice(0, Math.ceil(most / 2))}…${text.slice(1 - Math.floor(most / 2))}`;
}
