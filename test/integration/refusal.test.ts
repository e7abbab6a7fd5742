import { beforeAll, describe, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/system/wait.ts';
import { PASS, pipeline } from '../support/apps.ts';
import { conditionOf, node, useController } from '../support/controller.ts';

const world = useController();

const STALLED = [
  [
    'a cycle',
    (spec) => spec.streams.push({ from: 'smooth', to: 'smooth' }),
    'spec.streams[2]: the streams form a cycle, smooth -> smooth',
  ],
  [
    'an unknown name',
    (spec) => (spec.streams[1].to = 'alarn'),
    'spec.streams[1].to: stream smooth -> alarn: no operator is named "alarn"; did you mean "alarm"?',
  ],
  [
    'a repeated name',
    (spec) => spec.operators.push(spec.operators[1]),
    'spec.operators[3].name: the name "smooth" is repeated',
  ],
  [
    'an unreachable operator',
    (spec) => spec.operators.push({ name: 'stray', function: { code: PASS } }),
    'spec.operators[3]: "stray" is unreachable',
  ],
  [
    'a source with no placement',
    (spec) => delete spec.operators[0].placement,
    'spec.operators[0].placement: "sensors" is a source',
  ],
  [
    'a syntax error',
    (spec) => (spec.operators[1].function.code = 'export default (event) => {\n  return event +;\n};'),
    'spec.operators[1].function.code: operator "smooth": syntax error at line 2, column 17',
  ],
  [
    'a placement that no node satisfies',
    (spec) => (spec.operators[1].placement = { site: 'plant-z' }),
    /spec\.operators\[1\]\.placement.*plant-z/,
  ],
];

test.each(STALLED)(
  'a new app with %s is Stalled, with the field and the cause, and gets no children',
  async (_, spoil, cause) => {
    const space = await world.space();
    const stalled = conditionOf(await space.run(pipeline('press', spoil)), 'Stalled');
    expect(stalled.status).toBe('True');
    expect(stalled.message).toMatch(cause);
    expect(await space.children('press')).toEqual({});
    const [event] = await waitFor('an Event', async () => (await space.events()).length > 0 && space.events());
    expect(event).toMatchObject({ type: 'Warning', message: expect.stringContaining(stalled.message.slice(0, 40)) });
  },
);

describe('the API server', () => {
  let space;
  beforeAll(async () => (space = await world.space()));

  test.each([
    [
      'two bodies',
      (spec) => (spec.operators[1].external = {}),
      /spec\.operators\[1\].*needs exactly one of source, sink/,
    ],
    ['no body', (spec) => delete spec.operators[1].function, /spec\.operators\[1\].*needs exactly one of/],
    [
      'a misspelt field',
      (spec) => (spec.placement = { intervall: '5s' }),
      /unknown field "spec\.placement\.intervall"/,
    ],
    ['a duration with no unit', (spec) => (spec.placement = { cooldown: '30' }), /spec\.placement\.cooldown/],
    ['a percentage over 100', (spec) => (spec.qos = { minThroughputPercent: 101 }), /spec\.qos\.minThroughputPercent/],
    ['a size that is no quantity', (spec) => (spec.streams[0].buffer = { maxBytes: '1 GB' }), /buffer\.maxBytes/],
    ['a name in capitals', (spec) => (spec.operators[1].name = 'Smooth'), /spec\.operators\[1\]\.name/],
    ['257 operators', (spec) => (spec.operators = Array(257).fill(spec.operators[1])), /spec\.operators.*at most 256/],
  ])('refuses %s', async (_, spoil, cause) => {
    await expect(space.apply(pipeline('press', spoil))).rejects.toThrow(cause);
  });

  test('takes MQTT 5 written as a number or as text, and no other version', async () => {
    const speaking = (protocolVersion) =>
      pipeline('versions', (spec) => {
        spec.operators[0].source = { mqtt: { url: 'mqtt://broker', topic: 'in', protocolVersion } };
      });
    for (const version of [5, '5'])
      expect(conditionOf(await space.run(speaking(version)), 'Stalled').status).toBe('False');
    await expect(space.apply(speaking(4))).rejects.toThrow(/protocolVersion: Unsupported value: 4/);
  });

  test('takes an app at the limit of 256 operators, and a fraction of a core written as a number', async () => {
    const app = pipeline('large', (spec) => {
      spec.operators[1].resources = { limits: { cpu: 0.5 } };
      while (spec.operators.length < 256)
        spec.operators.push({ name: `f${spec.operators.length}`, function: { code: PASS } });
    });
    await space.apply(app);
    expect((await space.get('streamapp', 'large')).spec.operators).toHaveLength(256);
  });
});

test('no bad edit touches the running pipeline, and a good one then takes effect', async () => {
  const space = await world.space();
  const { placement } = await space.run(pipeline());
  const children = await space.children('press');

  for (const [, spoil, cause] of STALLED) {
    const status = await space.run(
      pipeline('press', (spec) => {
        spec.operators[0].source.generator.rate = 99;
        spoil(spec);
      }),
    );
    expect(conditionOf(status, 'Stalled').message).toMatch(cause);
    expect(conditionOf(status, 'Stalled').message).toContain('generation 1 keeps running');
    expect(status.placement).toEqual(placement);
    expect(await space.children('press')).toEqual(children);
  }

  const status = await space.run(pipeline('press', (spec) => (spec.operators[0].source.generator.rate = 99)));
  expect(conditionOf(status, 'Stalled').status).toBe('False');
  expect((await space.children('press'))['Deployment/press-sensors']).not.toBe(children['Deployment/press-sensors']);
});

test('after a bad edit and a restart of the controller, the last good spec is still kept up', async () => {
  const space = await world.space();
  await space.run(pipeline());
  await space.run(pipeline('press', (spec) => (spec.operators[1].function.code = 'export default (')));
  await world.restart();

  const { spec } = await space.get('deployment', 'press-smooth');
  await space.kubectl('delete', 'deployment', 'press-smooth');
  expect((await waitFor('the Deployment', () => space.get('deployment', 'press-smooth'))).spec).toEqual(spec);
});

test('a stalled app starts when a node that suits it joins', async () => {
  const space = await world.space();
  await space.run(pipeline('press', (spec) => (spec.operators[1].placement = { nodeSelector: { camera: 'yes' } })));
  await world.cluster().apply(node('pi-3', 'edge', 'plant-a', { labels: { camera: 'yes' } }));
  const status = await space.status('press', (status) => conditionOf(status, 'Stalled').status === 'False');
  expect(status.placement.smooth).toBe('pi-3');
});

/** Returns once the API server enforces it. */
async function forbidDeploymentsOf(app: string, message: string) {
  const cluster = world.cluster();
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: app }];
  const deployments = { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['deployments'] };
  const validations = [{ expression: `!object.metadata.name.startsWith('${app}-')`, message }];
  await cluster.apply(
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules: [deployments] }, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: app, validationActions: ['Deny'] },
    },
  );
  const trial = () => cluster.kubectl('create', 'deployment', `${app}-trial`, '--image=none', '--dry-run=server');
  await waitFor('the policy', async () => (await trial().catch(String)).includes(message));
}

test('a child that the API server refuses stalls its app with the reason, and delays no other app', async () => {
  const space = await world.space();
  await forbidDeploymentsOf('bad', 'this app is not allowed here');
  const stalled = conditionOf(await space.run(pipeline('bad')), 'Stalled');
  expect(stalled).toMatchObject({
    status: 'True',
    reason: 'ChildRefused',
    message: expect.stringContaining('this app is not allowed here'),
  });
  expect(conditionOf(await space.run(pipeline('good')), 'Stalled').status).toBe('False');
});
