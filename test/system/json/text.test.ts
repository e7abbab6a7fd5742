import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { childrenOf } from '../../../src/system/json/text.ts';

test('the children of any JSON text are those that a parser finds', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom(0, 2), (value, indent) => {
      const json = JSON.stringify(value, null, indent);
      const parsed = JSON.parse(json);
      const children = [...childrenOf(json)].map(([key, text]) => [key, JSON.parse(text)]);
      expect(children).toEqual(typeof parsed === 'object' ? Object.entries(parsed ?? {}) : []);
    }),
    { numRuns: 500 },
  );
});
