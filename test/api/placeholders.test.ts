import { expect, test } from '@jest/globals';
import { parseTemplate, templateWarnings } from '../../src/api/placeholders.ts';

const warningsFor = (text: string) => templateWarnings(parseTemplate(text));

test('attributes and paths into the data are placeholders, and need no warning', () => {
  const text = 'a/{type}/{data.tags[0].größe}{subject}';
  expect(parseTemplate(text)).toMatchObject([
    'a/',
    { kind: 'Attribute', name: 'type' },
    '/',
    { kind: 'Data', path: ['tags', '0', 'größe'] },
    { kind: 'Attribute', name: 'subject' },
  ]);
  expect(warningsFor(text)).toEqual([]);
});

test.each([
  ['{Subject}', 'did you mean "{subject}"?'],
  ['{subjcet}', 'did you mean "{subject}"?'],
  ['{machine}', 'a field of the data is {data.machine}'],
  ['{data.}', 'is no placeholder'],
  ['?q={"a":1}', 'is no placeholder'],
  ['{subject', '"{" is no placeholder'],
  ['{}', 'is no placeholder'],
])('%s draws a warning', (text, words) => {
  expect(warningsFor(text)).toEqual([expect.stringContaining(words)]);
});
