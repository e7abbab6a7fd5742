import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { checkStreamApp, warningsOf } from '../../src/api/check.ts';
import { covers, filtersOf, levelsOf, overlaps } from '../../src/api/mqtt.ts';
import { formatProblem } from '../../src/api/problem.ts';
import { pipeline } from '../support/apps.ts';

const url = 'mqtt://broker.plant';

/** The problems of a source and a sink, or else their warnings. */
function findings(source, sink, change = () => undefined) {
  const checked = checkStreamApp(
    pipeline('press', (spec) => {
      spec.operators[0].source = { mqtt: { url, ...source } };
      spec.operators[2].sink = { mqtt: { url, topic: 'out', ...sink } };
      change(spec);
    }),
  );
  return checked.ok
    ? { warnings: warningsOf(checked.value.spec).map(formatProblem) }
    : { problems: checked.problems.map(formatProblem) };
}

test.each([
  [{}, {}, 'needs exactly one of topic, topics, but has none'],
  [{ topic: 'a', topics: ['b'] }, {}, 'but has topic and topics'],
  [{ topics: ['a', 'b/#/c'] }, {}, 'topics[1]: operator "sensors": + and # must each fill a whole level'],
  [{ topics: ['a\n'] }, {}, 'control character'],
  [{ topic: 'a', keepAlive: '1500ms' }, {}, 'must be whole seconds'],
  [{ topic: 'a' }, { timeout: '0s' }, 'must be longer than zero'],
  [{ topic: 'a' }, { maxRate: 0 }, 'maxRate'],
  [{ topic: 'a' }, { topic: 'out/#' }, 'may hold no wildcard'],
  [{ topic: 'a' }, { userProperties: { a: 'b' } }, 'set protocolVersion to 5'],
])('a source of %j with a sink of %j is refused: %s', (source, sink, message) => {
  expect(findings(source, sink)).toEqual({ problems: [expect.stringContaining(message)] });
});

test.each([
  [{ topic: 'a', clientId: 'x' }, { clientId: 'x' }, '"sensors" and "alarm" both connect as "x"'],
  [{ topic: 'a', clientId: 'x' }, { clientId: 'x', url: 'mqtt://BROKER.plant.svc.cluster.local:1883' }, 'both connect'],
  [{ topic: 'a', clientId: 'x' }, { clientId: 'x', url: 'mqtts://broker.plant' }, 'both connect'],
  [
    { topic: 'plant/#' },
    { topic: 'plant/clean' },
    '"alarm" publishes to plant/clean, which "sensors" takes in again by plant/#',
  ],
  [{ topic: 'plant/#' }, { topic: 'plant' }, 'round without end'],
  [{ topic: '#' }, { topic: 'clean/{subject}' }, 'round without end'],
  [{ topic: 'plant/#' }, { topic: '{subject}/clean' }, 'round without end'],
  [{ topic: 'plant/+' }, { topic: '{subject}' }, 'round without end'],
  [{ topics: ['a', '$share/g/plant/line-1'] }, { topic: 'plant/line-{data.line}' }, 'round without end'],
  [{ topics: ['a/+', '+/b'] }, {}, 'both a/+ and +/b may be taken twice'],
  [{ topic: 'a' }, { topic: 'out/{Subject}' }, 'did you mean "{subject}"'],
  [{ topic: 'a\t' }, {}, 'control character'],
])('a source of %j with a sink of %j is warned of: %s', (source, sink, message) => {
  expect(findings(source, sink)).toEqual({ warnings: [expect.stringContaining(message)] });
});

test.each([
  [
    { topic: 'a', clientId: 'x' },
    { clientId: 'x', url: 'mqtt://broker.plant:1884' },
  ],
  [{ topic: 'plant/#' }, { topic: 'plant/clean', url: 'mqtt://cloud' }],
  [{ topic: 'plant/#' }, { topic: 'clean/{subject}' }],
  [{ topic: 'plant/+' }, { topic: '{subject}/clean' }],
  [{ topic: 'plant/raw' }, { topic: 'plant/line-{data.line}' }],
  [{ topic: '#' }, { topic: '$aws/rules/{type}' }],
  [{ topics: ['a/#', 'a/b'] }, {}],
])('a source of %j with a sink of %j passes', (source, sink) => {
  expect(findings(source, sink)).toEqual({ warnings: [] });
});

test('a loop through two pipelines is warned of, and one pipeline that feeds another is not', () => {
  const second = (topic) => (spec) => {
    const placement = { site: 'plant-a' };
    spec.operators.push(
      { name: 'again', source: { mqtt: { url, topic: 'out' } }, placement },
      { name: 'last', sink: { mqtt: { url, topic } }, placement },
    );
    spec.streams.push({ from: 'again', to: 'last' });
  };
  expect(findings({ topic: 'in' }, {}, second('in')).warnings).toHaveLength(2);
  expect(findings({ topic: 'in' }, {}, second('elsewhere')).warnings).toEqual([]);
});

test.each([
  ['a/#', 'a', true],
  ['a/+', 'a', false],
  ['a/+', 'a/', true],
  ['+/+', '/a', true],
  ['+', '/a', false],
  ['#', '$SYS/load', false],
  ['+/load', '$SYS/load', false],
  ['$SYS/#', '$SYS/load', true],
  ['$share/group/a/+', 'a/b', true],
  ['A', 'a', false],
])('whether %s matches %s is %s', (filter, topic, isMatch) => {
  expect(covers(levelsOf(filter), topic.split('/'))).toBe(isMatch);
});

test('filters overlap just if some topic matches both, and leaving out the covered ones loses no topic', () => {
  const topics = [[]];
  for (const topic of topics) if (topic.length < 4) topics.push(...['a', 'b', 'c'].map((level) => [...topic, level]));
  const filter = fc
    .tuple(fc.array(fc.constantFrom('a', 'b', '+'), { maxLength: 2 }), fc.constantFrom('a', '+', '#'))
    .map(([levels, last]) => [...levels, last].join('/'));
  const matched = (...filters) =>
    topics.slice(1).filter((topic) => filters.some((one) => covers(levelsOf(one), topic)));
  fc.assert(
    fc.property(filter, filter, (one, other) => {
      expect(overlaps(levelsOf(one), levelsOf(other))).toBe(
        matched(one).some((topic) => covers(levelsOf(other), topic)),
      );
      expect(matched(...filtersOf({ topics: [one, other] }))).toEqual(matched(one, other));
    }),
  );
});
