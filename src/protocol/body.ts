import type { Readable } from 'node:stream';

export class BodyTooLarge extends Error {
  constructor(maxBytes: number, what = 'the body') {
    super(`${what} is over the limit of ${maxBytes} bytes`);
  }
}

/** Reads a request or an answer whole. Past `maxBytes` it stops, leaving the stream open for a refusal. */
export async function readBody(stream: Readable, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const source: AsyncIterable<Buffer> = stream.iterator({ destroyOnReturn: false });
  for await (const chunk of source) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new BodyTooLarge(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, bytes);
}
