import { expect, test } from '@jest/globals';
import { formatDiagnostics } from '../../../src/cli/errors.ts';
import { eventWarnings } from '../../../src/cli/input/events.ts';

const warnings = (...values) =>
  formatDiagnostics(
    eventWarnings(
      'f',
      values.map((value, index) => ({ line: index + 1, json: JSON.stringify(value) })),
      ['scale'],
    ),
  );

test('events and bare data of any shape get no warning', () => {
  const extended = { specversion: '1.0', from: 'scale', data: 1, remarks: 'a' };
  expect(warnings({ from: 'scale', data: 1 }, extended, { data: 1, unit: 'g' }, { from: 'Ann' }, null, [1])).toBe('');
});

test('an event that a stray key turns into bare data is warned of, once', () => {
  const stray = { from: 'scale', data: 1, remarks: 'a' };
  expect(warnings({ data: 1 }, stray, stray)).toMatch(/^f:2: is read as bare data.*"remarks".*specversion.*$/);
});

test('a sender that the spec does not have is warned of', () => {
  expect(warnings({ from: 'SCALE', data: 1 })).toMatch(/^f:1: no stream leads from "SCALE".*did you mean "scale"/);
});

test('an empty file is warned of', () => {
  expect(warnings()).toBe('f: holds no events');
});
