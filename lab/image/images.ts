// The lab can pull nothing, so it makes every image from programs on this machine. A stand-in takes the name and
// the entry point of the public image that it stands for, so that the examples' manifests run as they are.
import { basename, join } from 'node:path';
import { ROOT } from '../../scripts/paths.ts';
import { PAUSE_IMAGE } from '../node/config.ts';
import { run } from '../system/run.ts';
import { tool } from '../tools/toolchain.ts';
import { folderFiles, librariesOf, PROGRAM_ENV, programFiles } from './files.ts';
import { contentTag, layer, type Blob, type Image } from './oci.ts';

const BASE = { Env: PROGRAM_ENV, User: '65532:65532' };

export const HEADWATER_REPOSITORY = 'lab.invalid/headwater';

async function nodeLayer(): Promise<Blob> {
  return layer(await programFiles('node', await tool('node24')));
}

/** Laid out as the Dockerfile does it, from the bundles that are in a source tree's `dist/` now. */
export async function headwaterImage(tree = ROOT): Promise<Image & { tag: string }> {
  const layers = [await nodeLayer(), layer(await folderFiles(join(tree, 'dist'), '/app'))];
  const content = { layers, config: { ...BASE, WorkingDir: '/app', Cmd: ['node', '/app/controller.js'] } };
  const tag = contentTag(content);
  return { ...content, tag, name: `${HEADWATER_REPOSITORY}:${tag}` };
}

export async function pauseImage(): Promise<Image> {
  const layers = [layer(await programFiles('catatonit', await tool('catatonit')))];
  return { name: PAUSE_IMAGE, layers, config: { ...BASE, Entrypoint: ['catatonit', '-P'] } };
}

async function pythonLayer(): Promise<Blob> {
  const ask = 'import os, sys; print(sys.executable); print(os.path.dirname(os.__file__))';
  const [program = '', library = ''] = (await run([await tool('python3'), '-c', ask])).split('\n');
  const target = `/usr/local/lib/${basename(library)}`;
  const needed = /^(?!(site-packages|test|idlelib|tkinter|ensurepip|config-[^/]*)$|.*(__pycache__|_tkinter))/;
  const standard = await folderFiles(library, target, needed);
  const modules = [...standard.keys()].filter((path) => path.endsWith('.so'));
  const libraries = await librariesOf(modules.map((path) => path.replace(target, library)));
  return layer(new Map([...standard, ...libraries, ...(await programFiles('python3', program))]));
}

const STAND_INS = {
  'eclipse-mosquitto:2': async () => ({
    layers: [layer(await programFiles('mosquitto', await tool('mosquitto')))],
    config: { ...BASE, Cmd: ['mosquitto', '-c', '/mosquitto/config/mosquitto.conf'] },
  }),
  'node:24-slim': async () => ({ layers: [await nodeLayer()], config: { ...BASE, Cmd: ['node'] } }),
  'python:3-slim': async () => ({
    layers: [await pythonLayer()],
    config: { ...BASE, Env: [...BASE.Env, 'PYTHONHOME=/usr/local'], Cmd: ['python3'] },
  }),
  'prom/prometheus:v2': async () => ({
    layers: [layer(await programFiles('prometheus', await tool('prometheus')))],
    config: { ...BASE, Entrypoint: ['prometheus'] },
  }),
} satisfies Record<string, () => Promise<Omit<Image, 'name'>>>;

export type StandIn = keyof typeof STAND_INS;

export const isStandIn = (name: string): name is StandIn => Object.hasOwn(STAND_INS, name);

export const STAND_IN_NAMES = Object.keys(STAND_INS);

export async function standIn(name: StandIn): Promise<Image> {
  return { name: `docker.io/${name.includes('/') ? '' : 'library/'}${name}`, ...(await STAND_INS[name]()) };
}
