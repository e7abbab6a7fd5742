// Bounds the memory of the request bodies in hand, so that no client can use it up for the others.
import type { Readable } from 'node:stream';
import { BodyTooLarge } from '../../protocol/body.ts';
import { monotonicMs } from '../clock.ts';

/** A chunk costs more memory than its bytes, so this many are joined into one. */
const LOOSE_CHUNKS = 256;

export interface UploadLimits {
  maxBodyBytes: number;
  /** For all bodies together. Only bytes that have arrived count, whatever a request has announced. */
  maxHeldBytes: number;
  /** The longest silence within a body. */
  stallMs: number;
}

export class UploadStalled extends Error {}
export class UploadEvicted extends Error {}

interface Upload {
  bytes: number;
  startedMs: number;
  /** Set while the body is still arriving. */
  cancel: ((error: Error) => void) | undefined;
}

export class Uploads {
  readonly #limits: UploadLimits;
  readonly #uploads = new Set<Upload>();
  #heldBytes = 0;

  constructor(limits: UploadLimits) {
    this.#limits = limits;
  }

  /** Reads a body, and holds its memory until `use` is done. `charge` counts more, and throws if there is no room. */
  async read<T>(stream: Readable, use: (body: Buffer, charge: (bytes: number) => void) => Promise<T>): Promise<T> {
    const upload: Upload = { bytes: 0, startedMs: monotonicMs(), cancel: undefined };
    this.#uploads.add(upload);
    try {
      return await use(await this.#collect(stream, upload), (bytes) => {
        if (!this.#charge(upload, bytes)) throw evicted();
      });
    } finally {
      this.#release(upload);
    }
  }

  /** On a failure it leaves the stream open, for a refusal. */
  #collect(stream: Readable, upload: Upload): Promise<Buffer> {
    const { maxBodyBytes, stallMs } = this.#limits;
    return new Promise((resolve, reject) => {
      const [joined, loose]: [Buffer[], Buffer[]] = [[], []];
      const finish = (error?: Error): void => {
        if (!upload.cancel) return;
        upload.cancel = undefined;
        clearTimeout(timer);
        stream.off('data', take);
        const chunks = [...joined.splice(0), ...loose.splice(0)];
        if (error) reject(error);
        else resolve(Buffer.concat(chunks));
      };
      const take = (chunk: Buffer): void => {
        timer.refresh();
        if (loose.push(chunk) === LOOSE_CHUNKS) joined.push(Buffer.concat(loose.splice(0)));
        if (upload.bytes + chunk.length > maxBodyBytes) finish(new BodyTooLarge(maxBodyBytes));
        else this.#charge(upload, chunk.length);
      };
      const timer = setTimeout(
        () => finish(new UploadStalled(`no more of the body came for ${stallMs / 1e3}s`)),
        stallMs,
      );
      upload.cancel = finish;
      stream.on('data', take).on('end', finish).on('error', finish);
    });
  }

  /** Makes room by cancelling the unfinished upload that has held the most for the longest. False if none is left. */
  #charge(upload: Upload, bytes: number): boolean {
    upload.bytes += bytes;
    this.#heldBytes += bytes;
    while (this.#heldBytes > this.#limits.maxHeldBytes) {
      const nowMs = monotonicMs();
      const cost = (each: Upload): number => each.bytes * (nowMs - each.startedMs);
      const [victim] = [...this.#uploads].filter(({ cancel }) => cancel).sort((a, b) => cost(b) - cost(a));
      if (!victim) return false;
      victim.cancel?.(evicted());
      this.#release(victim);
    }
    return true;
  }

  #release(upload: Upload): void {
    if (this.#uploads.delete(upload)) this.#heldBytes -= upload.bytes;
  }
}

function evicted(): Error {
  return new UploadEvicted('too many large bodies are arriving at once; try again');
}
