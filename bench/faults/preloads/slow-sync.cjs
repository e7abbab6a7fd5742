// Simulates an SD card: every sync takes 20 ms longer. Half passes before the real one, when nothing is safe yet, and half
// after it, when new writes are no longer covered.
const fs = require('node:fs');

const HALF_MS = 10;

const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, HALF_MS);

for (const name of ['fsync', 'fdatasync']) {
  const [later, now] = [fs[name], fs[`${name}Sync`]];
  fs[name] = (descriptor, done) => {
    setTimeout(later, HALF_MS, descriptor, (error) => setTimeout(done, HALF_MS, error));
  };
  fs[`${name}Sync`] = (descriptor) => {
    block();
    now(descriptor);
    block();
  };
}
