// `npm run lab`: a real cluster with a slow WAN, on this machine.
import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import * as z from 'zod';
import { readText } from '../src/cli/input/text.ts';
import { parseDocuments } from '../src/cli/input/yaml.ts';
import { messageOf } from '../src/system/errors.ts';
import type { Link, LinkShape } from './fabric/link.ts';
import { isStandIn, STAND_IN_NAMES, standIn } from './image/images.ts';
import { Lab } from './lab.ts';
import { Layout } from './layout.ts';
import { buildAndInstall } from './release.ts';
import { startLab } from './start.ts';
import { currentLabName, destroy } from './state.ts';
import { runAttached } from './system/run.ts';
import { pathWith } from './tools/toolchain.ts';

function amount(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Give a plain number, such as 20 or 0.5.');
  return Number(text);
}

async function readLayout(path: string): Promise<Layout> {
  const layout = Layout.safeParse(
    parseDocuments(await readText(path === '-' ? path : resolve(process.env.INIT_CWD ?? '', path))).find(Boolean),
  );
  if (!layout.success) throw new Error(`${path} is not a lab layout:\n${z.prettifyError(layout.error)}`);
  return layout.data;
}

async function up({ layout, bare }: { layout?: string; bare?: boolean }): Promise<void> {
  const owned = await startLab(currentLabName(), layout ? await readLayout(layout) : undefined);
  if (!bare) await buildAndInstall(owned.lab);
  await owned.release();
  console.error(`The lab is up. To reach it: export KUBECONFIG=${owned.lab.kubeconfig}`);
}

async function exec(program: string, args: string[], { site }: { site?: string }): Promise<void> {
  const lab = new Lab();
  const env: NodeJS.ProcessEnv = { ...lab.env, PATH: await pathWith(['kubectl', 'helm']) };
  if (site) env.KUBECONFIG = lab.controlPlane.kubeconfig;
  const command = [program, ...args] as const;
  process.exitCode = await runAttached(site ? lab.at(site, command) : command, { env, cwd: process.env.INIT_CWD });
}

function linksOf(site: string, other?: string): Link[] {
  return other ? [new Lab().link(site, other)] : new Lab().links(site);
}

const cli = new Command('npm run lab --').description('A real cluster with a slow WAN, on this machine.');
cli.enablePositionalOptions().exitOverride(({ exitCode }) => process.exit(exitCode && 2));

cli
  .command('up')
  .description('start the lab and install Headwater from this checkout')
  .option('--layout <file>', 'other sites and nodes than the default')
  .option('--bare', 'install nothing')
  .action(up);
cli
  .command('down')
  .description('stop the lab and remove all that it made')
  .action(() => destroy(currentLabName()));
cli
  .command('exec')
  .description("run a command with the lab's KUBECONFIG, and kubectl and helm on its PATH")
  .option('--site <site>', "run it on that site's network, where pods and Services can be reached")
  .argument('<program>')
  .argument('[args...]')
  .passThroughOptions()
  .action(exec);
cli
  .command('refresh')
  .description('rebuild the image from this checkout and upgrade the Helm release')
  .option('--set <value...>', "the chart's values, as NAME=VALUE")
  .action(({ set }: { set?: string[] }) => buildAndInstall(new Lab(), set));
cli
  .command('load')
  .description('make a stand-in for a public image from a local program, and load it on every node')
  .addArgument(new Argument('<image...>').choices(STAND_IN_NAMES))
  .action(async (names: string[]) => {
    for (const name of names.filter(isStandIn)) await new Lab().load(await standIn(name));
  });
cli
  .command('shape <site> [other]')
  .description("change the link between two sites, or all of one site's links")
  .option('--round-trip-ms <number>', 'the delay, there and back', amount)
  .option('--megabits-per-second <number>', 'the bandwidth of each direction', amount)
  .action(async (site: string, other: string | undefined, shape: LinkShape) => {
    if (Object.keys(shape).length === 0) cli.error('Give --round-trip-ms, --megabits-per-second or both.');
    if (shape.megabitsPerSecond === 0) cli.error('The bandwidth must be above 0; to drop everything, use cut.');
    for (const link of linksOf(site, other)) await link.shape(shape);
  });
cli
  .command('cut <site> [other]')
  .description("drop every packet between two sites, or on all of one site's links")
  .action(async (site: string, other?: string) => {
    for (const link of linksOf(site, other)) await link.cut();
  });
cli
  .command('heal <site> [other]')
  .description('undo a cut')
  .action(async (site: string, other?: string) => {
    for (const link of linksOf(site, other)) await link.heal();
  });
cli
  .command('stop-node <node>')
  .description('kill a node, keeping all that was written to its disk')
  .action((node: string) => new Lab().node(node).stop());
cli
  .command('power-cut <node>')
  .description('kill a node, dropping all that was not synced')
  .action((node: string) => new Lab().node(node).cutPower());
cli
  .command('shutdown-node <node>')
  .description('shut a node down gracefully: its kubelet first terminates its pods')
  .action((node: string) => new Lab().node(node).shutDown());
cli
  .command('start-node <node>')
  .description('start it again, with its disk as it was')
  .action((node: string) => new Lab().node(node).start());
cli
  .command('fill-disk <node>')
  .description("fill a node's disk; its kubelet evicts pods when less than 5% is free")
  .option('--free-percent <number>', 'how much to leave free; 100 undoes it', amount, 0)
  .action((node: string, { freePercent }: { freePercent: number }) => new Lab().node(node).leaveDiskFree(freePercent));
cli
  .command('cut-node <node>')
  .description('keep one node from all other sites, also after a heal of its own')
  .option('--kubelet-only', 'let its pods through')
  .action((node: string, options: { kubeletOnly?: boolean }) => new Lab().node(node).cutUplink(options));
cli
  .command('heal-node <node>')
  .description('undo cut-node')
  .action((node: string) => new Lab().node(node).healUplink());
cli
  .command('stop-api')
  .description('kill the API server')
  .action(() => new Lab().stopApiServer());
cli
  .command('start-api')
  .description('start it again')
  .action(() => new Lab().startApiServer());
cli
  .command('restore')
  .description('undo every fault')
  .action(() => new Lab().restore());

await cli.parseAsync().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
