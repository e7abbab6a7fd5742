// Simulates an SD card: every sync takes 20 ms longer, and has made nothing safe until then.
const fs = require('node:fs');

const DELAY_MS = 20;

for (const name of ['fsync', 'fdatasync']) {
  const [later, now] = [fs[name], fs[`${name}Sync`]];
  fs[name] = (descriptor, done) => void setTimeout(later, DELAY_MS, descriptor, done);
  fs[`${name}Sync`] = (descriptor) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DELAY_MS);
    now(descriptor);
  };
}
