import { readFile, writeFile } from 'node:fs/promises';
import { InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../system/errors.ts';
import { pageDocument } from '../ui/document.ts';
import type { PageData } from '../ui/view.ts';
import { InputError } from './errors.ts';
import { printProgress } from './output.ts';

export interface HtmlFlag {
  html?: string;
}

export function htmlOption(): Option {
  return new Option('--html <file>', 'also write the result as a page that needs no network').argParser((path) => {
    if (path === '' || path === '-') throw new InvalidArgumentError('Name a file, as in result.html.');
    return path;
  });
}

/**
 * Writes the page. It overwrites only HTML or an empty file, so that a slip such as `--html app.yaml` loses nothing.
 */
export async function writeHtml(path: string, data: PageData): Promise<void> {
  const old = /\.html?$/i.test(path) ? '' : await readFile(path, 'utf8').catch(() => '');
  if (old !== '' && !/^<!doctype html>/i.test(old)) {
    throw new InputError(`--html: ${path} exists and is not a page; name another file`);
  }
  await writeFile(path, await pageDocument(data)).catch((error: unknown) => {
    throw new InputError(`--html: ${path} cannot be written: ${messageOf(error)}`);
  });
  printProgress(`Wrote ${path}.`);
}
