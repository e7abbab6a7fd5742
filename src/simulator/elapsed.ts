// Times as a simulation shows them: counted from its start.
import { secondsOf } from '../policy/time.ts';

const RFC_3339 = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/g;

/** Hours, minutes and seconds, such as `26:03:10`. */
export function formatElapsed(seconds: number): string {
  const whole = Math.round(seconds);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.map((part) => String(part).padStart(2, '0')).join(':');
}

/** The policy writes dates, and a simulation's clock starts at 0, so each would lie in 1970. */
export function withElapsedTimes(text: string): string {
  return text.replace(RFC_3339, (time) => formatElapsed(secondsOf(time)));
}
