import { splitUrl } from '../../api/http-sink.ts';
import type { CloudEvent } from '../events/event.ts';
import { type Escape, fillTemplate } from '../events/template.ts';

/** A value stays within its segment or parameter. Servers resolve `.` and `..` however they are escaped. */
const escape: Escape = (value, { text }, before) => {
  if (!before.includes('?') && /^\.{0,2}$/.test(value))
    throw new Error(`${text} cannot be filled: ${JSON.stringify(value)} would lead to another path`);
  if (/\p{Surrogate}/u.test(value)) throw new Error(`${text} cannot be filled: it holds half of a surrogate pair`);
  return encodeURIComponent(value);
};

/** Returns a function that gives an event's URL, or throws if a placeholder cannot be filled. */
export function urlTemplate(url: string, onLiteral: (message: string) => void): (event: CloudEvent) => string {
  const { authority, target } = splitUrl(url);
  return (event) => authority + fillTemplate(target, event, escape, onLiteral);
}
