import { command } from './command.ts';
import { type Diagnostic, EXIT, formatDiagnostics, InputError } from './errors.ts';
import { fullName, Manifest, STREAM_APP, TOPOLOGY } from './input/resources.ts';
import { readText } from './input/text.ts';
import { type OutputOptions, printProgress, printResult, printWarning } from './output.ts';

interface Report {
  /** The resources that are valid. */
  resources: { file: string; kind: string; name: string }[];
  errors: Diagnostic[];
  warnings: Diagnostic[];
}

export const validateCommand = command('validate', 'Check StreamApps and Topologies, with no cluster.')
  .argument('<file...>', 'YAML or JSON files; - is standard input')
  .action(async (paths: string[], options: OutputOptions) => {
    const reports: Report[] = [];
    for (const path of paths) reports.push(await validate(path));
    const resources = reports.flatMap((report) => report.resources);
    const errors = reports.flatMap((report) => report.errors);
    const warnings = reports.flatMap((report) => report.warnings);

    if (warnings.length > 0) printWarning(formatDiagnostics(warnings));
    if (errors.length > 0) {
      printProgress(formatDiagnostics(errors));
      process.exitCode = EXIT.badInput;
    }
    if (resources.length === 0 && options.output === 'text') return;
    printResult(options, { valid: errors.length === 0, resources, errors, warnings }, () =>
      resources.map(({ kind, name }) => `${kind} ${name} is valid.`).join('\n'),
    );
  });

async function validate(path: string): Promise<Report> {
  try {
    const text = await readText(path);
    const manifest = new Manifest(text);
    const [apps, topologies] = [manifest.check(STREAM_APP), manifest.check(TOPOLOGY)];
    const resources = [
      ...apps.resources.map((app) => ({ file: text.name, kind: app.kind, name: fullName(app) })),
      ...topologies.resources.map(({ kind, metadata }) => ({
        file: text.name,
        kind,
        name: metadata?.name ?? text.name,
      })),
    ];
    const errors = [...apps.errors, ...topologies.errors];
    if (resources.length + errors.length === 0) errors.push(manifest.lacks('StreamApp or Topology'));
    const unquoted = apps.errors.length > 0 ? [] : manifest.kubectlWarnings();
    return { resources, errors, warnings: [...apps.warnings, ...unquoted, ...topologies.warnings] };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { resources: [], errors: [...error.diagnostics], warnings: [] };
  }
}
