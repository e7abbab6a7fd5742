// The log and the wire are both sequences of frames:
//
//   u32 bytes after the checksum | u32 CRC-32 of those bytes | u32 head bytes | head, as JSON | body
import { crc32 } from 'node:zlib';

const PREFIX_BYTES = 8;
export const HEAD_START = 12;

export interface Frame {
  head: unknown;
  body: Buffer;
}

/** From this size on, it is cheaper to write a body as a piece of its own than to copy it. */
const COPY_BELOW_BYTES = 4096;

/** A frame as pieces to be written one after the other. Large bodies are among them, and are not copied. */
export function framePieces(head: object, bodies: readonly Uint8Array[] = []): Uint8Array[] {
  const json = JSON.stringify(head);
  const bodyBytes = bodies.reduce((bytes, body) => bytes + body.length, 0);
  const [copied, apart] = bodyBytes < COPY_BELOW_BYTES ? [bodies, []] : [[], bodies];
  let offset = HEAD_START + Buffer.byteLength(json);
  const first = Buffer.allocUnsafe(apart.length > 0 ? offset : offset + bodyBytes);
  first.writeUInt32LE(offset + bodyBytes - PREFIX_BYTES, 0);
  first.writeUInt32LE(first.write(json, HEAD_START), PREFIX_BYTES);
  for (const body of copied) {
    first.set(body, offset);
    offset += body.length;
  }
  first.writeUInt32LE(
    apart.reduce((checksum, body) => crc32(body, checksum), crc32(first.subarray(PREFIX_BYTES))),
    4,
  );
  return [first, ...apart];
}

export function encodeFrame(head: object, bodies?: readonly Uint8Array[]): Buffer {
  return Buffer.concat(framePieces(head, bodies));
}

/** The length of the frame at `offset`, as far as the bytes at hand can tell. */
export function frameBytes(bytes: Buffer, offset: number): number {
  return offset + PREFIX_BYTES > bytes.length ? PREFIX_BYTES : PREFIX_BYTES + bytes.readUInt32LE(offset);
}

/** Reads exactly one frame. Returns undefined if it is damaged. */
export function decodeFrame(frame: Buffer): Frame | undefined {
  if (frame.length < HEAD_START || crc32(frame.subarray(PREFIX_BYTES)) !== frame.readUInt32LE(4)) return undefined;
  return decodeUnchecked(frame);
}

/** Reads a frame, or the start of one, with no regard to its length or checksum. */
export function decodeUnchecked(frame: Buffer): Frame | undefined {
  if (frame.length < HEAD_START) return undefined;
  const bodyStart = HEAD_START + frame.readUInt32LE(PREFIX_BYTES);
  try {
    return { head: JSON.parse(frame.toString('utf8', HEAD_START, bodyStart)), body: frame.subarray(bodyStart) };
  } catch {
    return undefined;
  }
}

/** The whole frames at the start of `bytes`, undecoded. */
export function* splitFrames(bytes: Buffer): Generator<Buffer> {
  for (let offset = 0, end; (end = offset + frameBytes(bytes, offset)) <= bytes.length; offset = end) {
    yield bytes.subarray(offset, end);
  }
}

/** Cuts a byte stream into frames. Only a frame that spans chunks is copied. */
export class FrameReader {
  maxFrameBytes: number;
  #pieces: Buffer[] = [];
  #bytes = 0;
  #neededBytes = PREFIX_BYTES;

  constructor(maxFrameBytes: number) {
    this.maxFrameBytes = maxFrameBytes;
  }

  /** Yields the frames that `chunk` completes. Throws at one that is damaged or too long. */
  *read(chunk: Buffer): Generator<Frame> {
    for (let rest = chunk; rest.length > 0;) {
      if (this.#bytes === 0) this.#need(rest);
      const piece = rest.subarray(0, this.#neededBytes - this.#bytes);
      rest = rest.subarray(piece.length);
      this.#pieces.push(piece);
      this.#bytes += piece.length;
      if (this.#bytes < this.#neededBytes) return;
      const bytes = this.#pieces.length === 1 ? piece : Buffer.concat(this.#pieces, this.#bytes);
      // It may be only the prefix, which a chunk's end had cut.
      if (this.#need(bytes) > bytes.length) continue;
      this.#pieces = [];
      this.#bytes = 0;
      const frame = decodeFrame(bytes);
      if (!frame) throw new Error('a frame is damaged');
      yield frame;
    }
  }

  #need(start: Buffer): number {
    this.#neededBytes = frameBytes(start, 0);
    if (this.#neededBytes > this.maxFrameBytes) throw new Error(`a frame of ${this.#neededBytes} bytes is too long`);
    return this.#neededBytes;
  }
}
