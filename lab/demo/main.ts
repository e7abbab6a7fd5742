// `npm run demo [-- --json]`: a pipeline starts in the cloud and moves itself to the edge.
import { Command } from 'commander';
import { messageOf } from '../../src/system/errors.ts';
import { withNewLab } from '../session.ts';
import { Unavailable } from '../tools/toolchain.ts';
import { Workspace } from '../workspace.ts';
import { formatResult, type DemoResult } from './result.ts';
import { runOnLab } from './real.ts';
import { runSimulated } from './simulated.ts';

function tell(message: string): void {
  console.error(`${process.uptime().toFixed(0).padStart(4)} s  ${message}`);
}

function runReal(): Promise<DemoResult> {
  return withNewLab(async (lab) => {
    const space = await Workspace.create(lab, 'demo');
    tell(`To look around meanwhile: kubectl --kubeconfig ${lab.kubeconfig} -n ${space.namespace} get streamapps,pods`);
    return runOnLab(space, tell).finally(() => space.disconnect());
  });
}

function fallBack(error: unknown): Promise<DemoResult> {
  if (!(error instanceof Unavailable)) throw error;
  console.error(`Simulating, because ${error.message}.`);
  return runSimulated(tell);
}

const { json } = new Command('npm run demo --')
  .description('Shows a pipeline move itself from the cloud to the edge.')
  .option('--json', 'print the result as one line of JSON')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ json?: boolean }>();

try {
  const result = await runReal().catch(fallBack);
  console.log(json ? JSON.stringify(result) : formatResult(result));
} catch (error) {
  console.error(`The demo failed: ${messageOf(error)}`);
  process.exit(1);
}
