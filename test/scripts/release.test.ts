import { expect, test } from '@jest/globals';
import { releaseOf } from '../../scripts/release/names.ts';

test("a release takes the repository's name, in lower case where a registry needs that", () => {
  expect(releaseOf('Plant-Works/Head.Water', 'v1.2.3', { here: '1.2.3' })).toEqual({
    version: '1.2.3',
    isPrerelease: false,
    source: 'https://github.com/Plant-Works/Head.Water',
    imageRepository: 'ghcr.io/plant-works/head.water',
    charts: 'oci://ghcr.io/plant-works/head.water/charts',
  });
});

test('a version with a suffix is a prerelease', () => {
  expect(releaseOf('a/b', 'v2.0.0-rc.1', {})).toMatchObject({ version: '2.0.0-rc.1', isPrerelease: true });
});

test('a tag that differs from the checkout is refused, with each place that differs', () => {
  expect(() => releaseOf('a/b', 'v1.2.3', { first: '1.2.2', second: '1.2.3', third: '1.0.0' })).toThrow(
    'The tag is v1.2.3, but first is 1.2.2, and third is 1.0.0. Set each to 1.2.3',
  );
});

test.each(['1.2.3', 'v1.2', 'v1.2.3+build', 'v1.2.3-', 'v1.2.3-$(id)', 'v1.2.3\nimage=other'])(
  'the tag %j is refused',
  (tag) => expect(() => releaseOf('a/b', tag, {})).toThrow('is not a version'),
);

test.each(['headwater', 'a/b/c', 'a/.b', 'a/b-', 'a/b..c'])('the repository %j is refused', (repository) => {
  expect(() => releaseOf(repository, 'v1.2.3', {})).toThrow('cannot name an image');
});
