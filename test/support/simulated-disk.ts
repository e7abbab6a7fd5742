// Syncs on the fake clock, for the simulated world. It remembers what each has made durable, so that power can be cut.
import { jest } from '@jest/globals';
import fs from 'node:fs';
import { join } from 'node:path';

const SECTOR_BYTES = 512;

const identityOf = ({ ino, birthtimeNs }: fs.BigIntStats) => `${ino} ${birthtimeNs}`;
const identityAt = (path: string) => identityOf(fs.statSync(path, { bigint: true }));

export class SimulatedDisk {
  maxSyncMs = 20;
  /** Whether a power cut may leave some of what was not synced. */
  keepsUnsynced = true;
  /** Of files. */
  syncs = 0;
  readonly #random: () => number;
  readonly #contents = new Map<string, Buffer>();
  /** For each folder, its files' names. */
  readonly #listings = new Map<string, Map<string, string>>();
  readonly #spies;

  constructor(random: () => number) {
    this.#random = random;
    const sync = (descriptor: number, done: (error: null) => void) => {
      const keep = this.#capture(descriptor);
      setTimeout(() => (keep(), done(null)), random() * this.maxSyncMs);
    };
    this.#spies = (['fdatasync', 'fsync'] as const).map((name) =>
      jest.spyOn(fs, name).mockImplementation(sync as never),
    );
  }

  /** Notes that `copy` stands for the folder from now on, with as much of it synced. */
  noteCopy(folder: string, copy: string) {
    const copies = new Map([...listingOf(folder)].map(([identity, name]) => [identity, identityAt(join(copy, name))]));
    for (const [identity, copied] of copies)
      this.#contents.set(copied, this.#contents.get(identity) ?? Buffer.alloc(0));
    const synced = [...(this.#listings.get(identityAt(folder)) ?? [])];
    this.#listings.set(identityAt(copy), new Map(synced.map(([each, name]) => [copies.get(each) ?? each, name])));
  }

  /**
   * Fills `copy` with what a power cut may leave of a folder: all that was synced, and any sectors and names besides.
   * Where the names are as last synced, a file that has since been removed or renamed over is back.
   */
  copyAfterPowerCut(folder: string, copy: string) {
    fs.rmSync(copy, { recursive: true });
    fs.mkdirSync(copy);
    const present = listingOf(folder);
    const names = this.#random() < 0.5 ? (this.#listings.get(identityAt(folder)) ?? new Map()) : present;
    const survival = this.keepsUnsynced && this.#random() < 0.5 ? 0.7 : 0;
    for (const [identity, keptName] of names) {
      const synced = this.#contents.get(identity) ?? Buffer.alloc(0);
      const written = present.has(identity) ? fs.readFileSync(join(folder, present.get(identity))) : synced;
      const left = Buffer.alloc(
        synced.length + Math.max(0, Math.floor(this.#random() * (written.length - synced.length))),
      );
      synced.copy(left);
      for (let at = 0; at < Math.min(left.length, written.length); at += SECTOR_BYTES) {
        if (this.#random() < survival) written.copy(left, at, at, at + SECTOR_BYTES);
      }
      fs.writeFileSync(join(copy, keptName), left);
      this.#contents.set(identityAt(join(copy, keptName)), left);
    }
    this.#listings.set(identityAt(copy), listingOf(copy));
  }

  close() {
    for (const spy of this.#spies) spy.mockRestore();
  }

  #capture(descriptor: number) {
    const stats = fs.fstatSync(descriptor, { bigint: true });
    const path = `/dev/fd/${descriptor}`;
    if (stats.isDirectory()) {
      const listing = listingOf(path);
      return () => this.#listings.set(identityOf(stats), listing);
    }
    const content = fs.readFileSync(path);
    this.syncs++;
    return () => this.#contents.set(identityOf(stats), content);
  }
}

function listingOf(folder: string) {
  return new Map(fs.readdirSync(folder).map((name) => [identityAt(join(folder, name)), name]));
}
