// Makes a mutant of the runtime: a sync of a log segment returns at once, and does nothing. Every other sync is left
// alone, so that the mutant still starts after a power cut and only the checker can tell.
const fs = require('node:fs');

const isSegment = (descriptor) => fs.readlinkSync(`/proc/self/fd/${descriptor}`).endsWith('.log');

for (const name of ['fsync', 'fdatasync']) {
  const [later, now] = [fs[name], fs[`${name}Sync`]];
  fs[name] = (descriptor, done) => (isSegment(descriptor) ? setImmediate(done, null) : later(descriptor, done));
  fs[`${name}Sync`] = (descriptor) => (isSegment(descriptor) ? undefined : now(descriptor));
}
