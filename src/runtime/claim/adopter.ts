import type { ReplicaState } from '../handover/replica-state.ts';
import { UNREADABLE_ROLE } from '../handover/role-file.ts';
import type { ReplicaStatus } from '../handover/role.ts';
import { countSuperseded } from '../handover/superseded.ts';
import { Log } from '../log/log.ts';
import type { Pod } from '../pod.ts';
import { type Folder, foldersToDiscard, folderToAdopt, isNeeded, unclaimedFolder } from './adoption.ts';
import type { Claim } from './claim.ts';

/** Carries out on a pod's claim what adoption.ts decides. */
export class Adopter {
  readonly #pod: Pod;
  readonly #claim: Claim;
  readonly #replica: ReplicaState;

  constructor(pod: Pod, claim: Claim, replica: ReplicaState) {
    this.#pod = pod;
    this.#claim = claim;
    this.#replica = replica;
  }

  async scan(): Promise<Folder[]> {
    await this.#claim.removeDeadSockets();
    const folders = await this.#claim.scan();
    for (const { name } of folders.filter(({ role }) => !role)) {
      this.#pod.meter.problem({
        message: `${name}/role.json on the claim ${UNREADABLE_ROLE}; delete the claim to start afresh`,
      });
    }
    return folders;
  }

  /** Deletes the folders that are no longer needed, counting what is lost with them. Returns the others. */
  prune(folders: readonly Folder[], siblings: readonly ReplicaStatus[]): Folder[] {
    const roles = siblings.map(({ role }) => role);
    const discards = foldersToDiscard(folders, this.#replica.role, roles);
    for (const { folder, isLoss } of discards) {
      if (isLoss) this.#pod.logger.warn('discarding a log that has been superseded', { of: folder.pod });
      this.#claim.discard(folder, isLoss ? (path) => this.#count(path) : undefined);
    }
    return folders.filter((each) => !discards.some(({ folder }) => folder === each));
  }

  /** Returns whether it tried to adopt a folder, after which `folders` is out of date. */
  adoptIfDue(folders: readonly Folder[], self: ReplicaStatus, siblings: readonly ReplicaStatus[]): boolean {
    const { config, directory } = this.#pod;
    const folder = folderToAdopt(folders, self, siblings, directory.podsOf(config.instance));
    if (folder) this.adopt(folder);
    const holder = unclaimedFolder(folders, self);
    if (holder?.isAlive) this.#pod.meter.warn('waiting for a pod that still runs on this claim', { pod: holder.pod });
    return folder !== undefined;
  }

  adopt(folder: Folder): void {
    if (!this.#claim.adopt(folder)) return;
    this.#replica.moveTo(this.#claim.path);
    this.#pod.logger.info('adopted the log of a pod that has died', { of: folder.pod, role: folder.role?.kind });
  }

  /** Before the pod exits: its folder stays only if a later pod may need it. */
  leave(): void {
    if (!isNeeded({ pod: this.#pod.directory.podName, role: this.#replica.role })) this.#claim.discardOwn();
  }

  #count(folder: string): void {
    const log = new Log(`${folder}/log`);
    countSuperseded(log, this.#pod.meter);
    log.close();
  }
}
