import type { PageData, View } from '../view.ts';
import { drawChart } from './chart.ts';
import { type Child, fill, html } from './dom.ts';
import { sentence, timeOfDay } from './format.ts';
import { drawGraph } from './graph.ts';
import * as panels from './panels.ts';

const SOURCES = { live: 'Live', status: 'From the status', plan: 'Plan', simulation: 'Simulation' };
const LEGEND = { wide: 'width: events a second', crossing: 'between sites', spooling: 'backed up', dashed: 'move' };

const part = (id: string): HTMLElement => html('div', { id });

/**
 * The page. Its frame is built once, to keep scroll positions and inputs, and the content is redrawn on each update.
 */
export class Page {
  readonly #parts = {
    conditions: part('conditions'),
    source: part('source'),
    notices: part('notices'),
    summary: part('summary'),
    graph: part('graph'),
    selection: part('selection'),
    chart: part('chart'),
    decisions: part('decisions'),
    hops: part('hops'),
    nodes: part('nodes'),
    operators: part('operators'),
  };
  readonly #name = html('h1');
  readonly #apps = html('select', { 'aria-label': 'StreamApp', hidden: '' });
  readonly #finder = html('input', {
    type: 'search',
    placeholder: 'Find an operator',
    'aria-label': 'Find an operator',
  });
  readonly #timeline: HTMLElement;
  readonly #main: HTMLElement;
  #data: PageData = {};
  #selected: string | undefined;

  constructor(body: HTMLElement, onChoose: (app: string) => void) {
    const { conditions, source, notices, summary, graph, selection, chart, decisions, hops, nodes, operators } =
      this.#parts;
    const card = (title: Child, ...content: Child[]): HTMLElement =>
      html('section', { class: 'card' }, html('h2', {}, title), content);
    const legend = Object.entries(LEGEND).map(([kind, text]) => html('span', {}, html('i', { class: kind }), text));
    this.#timeline = html(
      'div',
      { class: 'pair' },
      card('Latency, source to sink', chart),
      card('Decisions', decisions),
    );
    this.#main = html(
      'main',
      { hidden: '' },
      summary,
      card(
        ['Where it runs', this.#finder],
        graph,
        html('footer', {}, selection, html('div', { class: 'key' }, legend)),
      ),
      this.#timeline,
      html('div', { class: 'pair' }, card('Where the time goes', hops), card('Nodes', nodes)),
      card('Operators', operators),
    );
    const brand = html('span', { class: 'brand' }, 'Headwater');
    body.append(html('header', {}, brand, this.#name, this.#apps, conditions, source), notices, this.#main);
    this.#apps.addEventListener('change', () => onChoose(this.#apps.value));
    this.#listen();
  }

  /** After a failure the last view of the same app stays, marked as old. */
  show(data: PageData): void {
    const { view, history } = data.view || data.error === undefined ? data : this.#data;
    this.#data = { ...data, view, history };
    if (!view?.operators.some(({ name }) => name === this.#selected)) this.#selected = undefined;
    if (data.view)
      fill(this.#parts.source, SOURCES[data.view.source], data.apps && `, ${timeOfDay(Date.now() / 1000)}`);
    // Do not redraw while the user has text selected, which would clear the selection.
    if (!document.querySelector('main:hover') || getSelection()?.isCollapsed !== false) this.#draw();
  }

  #listen(): void {
    const toggle = (event: Event): void => {
      const picked = event.target instanceof Element ? event.target.closest('[data-operator]') : null;
      const name = picked?.getAttribute('data-operator');
      if (name) this.#select(name === this.#selected ? undefined : name);
    };
    this.#main.addEventListener('click', toggle);
    this.#parts.graph.addEventListener('keydown', (event) => event.key === 'Enter' && toggle(event));
    addEventListener('keydown', ({ key }) => key === 'Escape' && this.#select(undefined));
    addEventListener('resize', () => this.#draw());
    this.#finder.addEventListener('input', () => {
      const text = this.#finder.value.trim().toLowerCase();
      const matches = this.#data.view?.operators
        .map(({ name }) => name)
        .filter((name) => text !== '' && name.includes(text));
      this.#select(matches?.includes(text) ? text : matches?.[0]);
      this.#parts.graph.querySelector('.selected')?.scrollIntoView({ block: 'nearest', inline: 'center' });
    });
  }

  #select(operator: string | undefined): void {
    this.#selected = operator;
    this.#draw();
  }

  #draw(): void {
    const { apps = [], view, error } = this.#data;
    const name = view ? [view.namespace ?? [], view.name].flat().join('/') : '';
    document.title = name ? `${name} · Headwater` : 'Headwater';
    fill(this.#name, name);
    this.#offer(apps, view?.name);
    const failure = error !== undefined && html('p', { class: 'notice trouble', role: 'alert' }, sentence(error));
    fill(this.#parts.notices, failure, view && panels.notices(view));
    fill(this.#parts.conditions, view && !failure && panels.conditions(view));
    this.#main.hidden = !view;
    this.#main.classList.toggle('old', error !== undefined);
    if (view) keepingFocus(() => this.#drawView(view));
  }

  #offer(apps: string[], shown: string | undefined): void {
    const offered = [...this.#apps.options].map(({ value }) => value);
    if (offered.join() !== apps.join())
      fill(
        this.#apps,
        apps.map((app) => html('option', { value: app }, app)),
      );
    if (document.activeElement !== this.#apps) this.#apps.value = shown ?? '';
    this.#apps.hidden = apps.every((app) => app === shown);
  }

  #drawView(view: View): void {
    const { summary, graph, selection, chart, decisions, hops, nodes, operators } = this.#parts;
    const [selected, { history }] = [this.#selected, this.#data];
    this.#timeline.hidden = !history;
    fill(summary, panels.summary(view));
    fill(selection, panels.selection(view, selected));
    fill(decisions, panels.decisions(view));
    fill(hops, panels.hops(view, selected));
    fill(nodes, panels.nodes(view));
    fill(operators, panels.operators(view, selected));
    fill(graph, drawGraph(view, selected, graph.clientWidth));
    fill(chart, history && drawChart(view, history, selected, chart.clientWidth));
  }
}

function keepingFocus(draw: () => void): void {
  const focused = document.activeElement;
  const [name, home] = [focused?.getAttribute('data-operator'), focused?.closest('[id]')];
  draw();
  const twin = name && home?.querySelector(`[data-operator="${CSS.escape(name)}"]`);
  if (twin instanceof HTMLElement || twin instanceof SVGElement) twin.focus({ preventScroll: true });
}
