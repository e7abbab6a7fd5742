// The HTTP sink's URL and headers, as the checks, the controller and the runtime all read them.
import type { Sink } from './bodies.ts';
import { parseTemplate, type Template } from './placeholders.ts';

export type HttpSinkConfig = NonNullable<Sink['http']>;
export type HttpHeader = NonNullable<HttpSinkConfig['headers']>[number];

/** Only the path and the query hold placeholders. No event may choose the host, and so where credentials go. */
export function splitUrl(url: string): { authority: string; target: Template } {
  const [authority = ''] = /^https?:\/\/[^/\\?#]*/.exec(url) ?? [];
  return { authority, target: parseTemplate(url.slice(authority.length)) };
}

/** The name of the file that holds a header's value from a Secret. */
export function headerFile({ name }: HttpHeader): string {
  return name.toLowerCase();
}
