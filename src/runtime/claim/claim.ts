// A claim (PersistentVolumeClaim) that an instance's pods on one node share. Each keeps its role and log in a folder
// named ID@POD@TOKEN, where the token is that of the process that owns it (liveness.ts).
//
// A process takes a dead one's folder by renaming it, and that holds for a pod's own next process too. Of two that try,
// one finds the old name gone, so a folder never has two owners. A power cut leaves the old name or the new, both dead.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { syncFolder } from '../../protocol/stored.ts';
import { readRole } from '../handover/role-file.ts';
import { errorCode } from '../http-client.ts';
import { type Folder, latestOf } from './adoption.ts';
import { Liveness } from './liveness.ts';

/** A token that no process has. */
const NOBODY = 'none';

/** In place of the pod's name: the folder is being deleted, and counts as empty whatever is left in it. */
const DISCARDED = '';

export class Claim {
  readonly #root: string;
  readonly #pod: string;
  readonly #liveness: Liveness;
  #own = '';

  private constructor(root: string, pod: string, liveness: Liveness) {
    this.#root = root;
    this.#pod = pod;
    this.#liveness = liveness;
  }

  /** Gives this process the folder that its pod had before a restart, or else a new one. */
  static async open(root: string, pod: string): Promise<Claim> {
    const claim = new Claim(root, pod, await Liveness.announce(root));
    const dead = (await claim.scan()).filter((folder) => !folder.isAlive && folder.pod !== DISCARDED);
    const before = latestOf(dead.filter((folder) => folder.pod === pod));
    if (before && claim.adopt(before)) return claim;
    try {
      claim.#create();
    } catch (error) {
      // A full disk has no room for a folder, and gets none until the log that fills it is drained.
      const fullest = latestOf(dead);
      if (!fullest || !claim.adopt(fullest)) throw error;
    }
    return claim;
  }

  /** This process's folder. */
  get path(): string {
    return join(this.#root, this.#own);
  }

  /** The folders that are not this process's. */
  async scan(): Promise<Folder[]> {
    for (;;) {
      const names = readdirSync(this.#root).filter((name) => name.split('@').length === 3 && name !== this.#own);
      const folders = await Promise.all(names.map((name) => this.#describe(name)));
      // One that was renamed meanwhile has been read as empty.
      if (names.every((name) => existsSync(join(this.#root, name)))) return folders;
    }
  }

  /** Takes a dead process's folder, and leaves its own as if it had died. False if another process was first. */
  adopt(folder: Folder): boolean {
    const name = this.#rename(folder.name, this.#pod, this.#liveness.token);
    if (name === undefined) return false;
    if (this.#own) this.#rename(this.#own, this.#pod, NOBODY);
    this.#own = name;
    return true;
  }

  /** Deletes a dead process's folder, unless another process takes it first. `inspect` has a last look at it. */
  discard(folder: Pick<Folder, 'name'>, inspect?: (path: string) => void): void {
    const name = this.#rename(folder.name, DISCARDED, this.#liveness.token);
    if (name === undefined) return;
    inspect?.(join(this.#root, name));
    rmSync(join(this.#root, name), { recursive: true, force: true });
  }

  /** Deletes this process's folder, before it exits. */
  discardOwn(): void {
    this.discard({ name: this.#own });
  }

  removeDeadSockets(): Promise<void> {
    return this.#liveness.sweep();
  }

  #create(): void {
    const name = [randomBytes(4).toString('hex'), this.#pod, this.#liveness.token].join('@');
    mkdirSync(join(this.#root, name));
    syncFolder(this.#root);
    this.#own = name;
  }

  /** Liveness comes first: the role of a process that was already dead is final. */
  async #describe(name: string): Promise<Folder> {
    const [, pod = '', token = ''] = name.split('@');
    const isAlive = await this.#liveness.isAlive(token);
    const role = pod === DISCARDED ? { kind: 'Empty' as const } : readRole(join(this.#root, name), this.#pod);
    return { name, pod, isAlive, role };
  }

  /** Returns the new name, or nothing if the old one is gone. */
  #rename(name: string, pod: string, token: string): string | undefined {
    const next = [name.split('@')[0], pod, token].join('@');
    try {
      renameSync(join(this.#root, name), join(this.#root, next));
    } catch (error) {
      if (errorCode(error) === 'ENOENT') return undefined;
      throw error;
    }
    syncFolder(this.#root);
    return next;
  }
}
