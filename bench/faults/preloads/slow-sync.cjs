// Simulates an SD card: every sync takes 20 ms longer.
const fs = require('node:fs');

const DELAY_MS = 20;

for (const name of ['fsync', 'fdatasync']) {
  const [later, now] = [fs[name], fs[`${name}Sync`]];
  fs[name] = (descriptor, done) => later(descriptor, (error) => setTimeout(done, DELAY_MS, error));
  fs[`${name}Sync`] = (descriptor) => {
    now(descriptor);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DELAY_MS);
  };
}
