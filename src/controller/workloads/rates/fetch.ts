import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import * as z from 'zod';
import { BodyTooLarge, readBody } from '../../../protocol/body.ts';

export const TIMEOUT_SECONDS = 5;
const MAX_PAGE_MIB = 2;

/** A failed scrape or query. Its message is safe for an app's status: of the response it holds only the status code. */
export class Unreadable extends Error {}

const Coded = z.object({ code: z.string() });

/** One GET, bounded in time and size. It follows no redirect. Rejects only with `Unreadable`. */
export async function fetchPage(url: URL, stop: AbortSignal, timeoutSeconds = TIMEOUT_SECONDS): Promise<string> {
  const transport = url.protocol === 'https:' ? https : http;
  const request = transport.get(url, { agent: false, signal: stop, headers: { accept: 'text/plain, */*;q=0.5' } });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<string>((resolve, reject) => {
      timer = setTimeout(() => reject(new Unreadable(`did not answer in ${timeoutSeconds} s`)), timeoutSeconds * 1000);
      request.on('error', reject).on('response', (response) => void read(response).then(resolve, reject));
    });
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    if (error instanceof BodyTooLarge) throw new Unreadable(`sent more than the limit of ${MAX_PAGE_MIB} MiB`);
    throw new Unreadable(`could not be read (${Coded.safeParse(error).data?.code ?? 'no answer'})`);
  } finally {
    clearTimeout(timer);
    request.destroy();
  }
}

async function read(response: IncomingMessage): Promise<string> {
  if (response.statusCode !== 200) throw new Unreadable(`answered with status ${response.statusCode ?? 0}`);
  return (await readBody(response, MAX_PAGE_MIB * 2 ** 20)).toString();
}
