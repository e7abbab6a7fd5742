import { stringify } from 'yaml';
import { API_VERSION } from '../api/names.ts';
import { list } from '../policy/messages.ts';
import type { Topology } from '../api/topology.ts';
import type { LiveTopology } from '../protocol/live.ts';
import type { Reader } from '../ui/cluster/reader.ts';
import { Situation } from '../ui/explain/situation.ts';
import { guessesOf, statusOf, topologyOf } from './snapshot-resources.ts';
import { clusterCommand, type ClusterFlags, needsLeader, withReader } from './cluster.ts';
import { printProgress, printResult, printWarning } from './output.ts';

const unreadable = needsLeader('a snapshot');

export const snapshotCommand = clusterCommand('snapshot', 'Print the live Topology, for plan and simulate.', [
  'yaml',
  'json',
])
  .argument('[app]', "print the cluster as this StreamApp's planner sees it, and the app with its latest measurements")
  .action((app: string | undefined, flags: ClusterFlags) =>
    withReader(flags, async (reader) => {
      const items = app === undefined ? [await wholeCluster(reader)] : await appAndCluster(reader, app);
      const json = app === undefined ? items[0] : { apiVersion: 'v1', kind: 'List', items };
      const yaml = items.map((item) => stringify(item, { aliasDuplicateObjects: false, version: '1.1' }));
      printResult(flags, json, () => yaml.join('---\n').trimEnd());
    }),
  );

/**
 * The cluster's Topology. If only one app can be meant, its own load is not reserved, or a plan would count it twice.
 */
async function wholeCluster(reader: Reader): Promise<Topology> {
  const { apps } = await reader.leader.index().catch(unreadable);
  const near = apps.filter(({ namespace }) => namespace === reader.namespace);
  const [meant, ...others] = near.length > 0 ? near : apps;
  if (!meant || others.length > 0) {
    if (meant) printProgress('What the running apps take is reserved. To plan for one of them: headwater snapshot APP');
    return described(reader, (await reader.leader.cluster().catch(unreadable)).topology);
  }
  printProgress(`What ${meant.namespace}/${meant.name} takes is not reserved, so that it can be planned on this.`);
  const facts = await reader.liveFacts(meant, true).catch(unreadable);
  return described(reader, facts.topology, new Situation(facts, facts.topology));
}

async function appAndCluster(reader: Reader, name: string): Promise<object[]> {
  const { metadata, spec } = await reader.stored(name);
  const facts = await reader.liveFacts(metadata).catch(unreadable);
  if (facts.generation < metadata.generation) {
    printWarning(`the latest spec of ${name} does not run; the measurements are of generation ${facts.generation}`);
  }
  return [
    described(reader, facts.topology, new Situation(facts, facts.topology)),
    {
      apiVersion: API_VERSION,
      kind: 'StreamApp',
      metadata: { name, namespace: metadata.namespace },
      spec,
      status: statusOf(facts),
    },
  ];
}

function described({ context }: Reader, live: LiveTopology, situation?: Situation): Topology {
  const guesses = guessesOf(live);
  if (guesses.length > 0) printWarning(`not measured yet, and so guessed: ${list(guesses)}`);
  return topologyOf(context, live, situation);
}
