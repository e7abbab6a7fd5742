import { spawn, type ChildProcess, type IOType } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Command, RunOptions } from './run.ts';
import { blockUntil } from './wait.ts';

export interface DaemonOptions extends Omit<RunOptions, 'input'> {
  stdin?: IOType;
  ipc?: boolean;
}

/** When a live process began. With its id, that names it for good, since ids are reused. */
function startTime(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return state === 'Z' ? undefined : fields[18];
  } catch {
    return undefined;
  }
}

/** Named background processes, recorded in a folder with their logs, so that any later process can stop them. */
export class Daemons {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  log(name: string): string {
    return join(this.#folder, `${name}.log`);
  }

  /** Starts a command in a process group of its own. It does not keep this process alive. */
  start(name: string, [program, ...args]: Command, { env, cwd, stdin, ipc }: DaemonOptions = {}): ChildProcess {
    if (this.pid(name)) throw new Error(`${name} is already running`);
    mkdirSync(this.#folder, { recursive: true });
    const log = openSync(this.log(name), 'a');
    const stdio = [stdin ?? 'ignore', log, log, ipc ? 'ipc' : 'ignore'] as const;
    const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, detached: true, stdio: [...stdio] });
    closeSync(log);
    child.unref();
    if (child.pid) writeFileSync(this.#record(name), `${child.pid} ${startTime(child.pid) ?? 'ended'}`);
    return child;
  }

  /** Its process id, while it runs. */
  pid(name: string): number | undefined {
    if (!existsSync(this.#record(name))) return undefined;
    const [pid, began] = readFileSync(this.#record(name), 'utf8').split(' ');
    return began && startTime(Number(pid)) === began ? Number(pid) : undefined;
  }

  /** Throws, with the end of its log, unless it runs. */
  expectRunning(name: string): void {
    if (this.pid(name)) return;
    const lastWords = readFileSync(this.log(name), 'utf8').trim().split('\n').slice(-3).join(' ');
    throw new Error(`${name} has ended: ${lastWords.slice(-600)}`);
  }

  /** The same for every daemon that was ever started. */
  expectAllRunning(): void {
    const records = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    for (const file of records) if (file.endsWith('.pid')) this.expectRunning(basename(file, '.pid'));
  }

  /** Kills its whole process group, unless the caller is that daemon. */
  kill(name: string): void {
    const pid = this.pid(name);
    if (!pid || pid === process.pid) return;
    try {
      process.kill(-pid, 'SIGKILL');
    } catch (error) {
      // The sandbox ends by itself with its keeper, and may just have done so.
      if (this.pid(name)) throw error;
    }
    blockUntil(`${name} to end`, () => !this.pid(name));
  }

  #record(name: string): string {
    return join(this.#folder, `${name}.pid`);
  }
}
