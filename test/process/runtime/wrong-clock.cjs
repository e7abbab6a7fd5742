// A preload that gives a process the boot id and the wall clock's error that the JSON file in WRONG_CLOCK has just now.
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');

const { readFileSync } = fs;
const { now } = Date;
const node = () => JSON.parse(readFileSync(process.env.WRONG_CLOCK, 'utf8'));

Date.now = () => now() + node().aheadMs;
fs.readFileSync = (path, options) =>
  path === '/proc/sys/kernel/random/boot_id' ? node().boot : readFileSync(path, options);
syncBuiltinESMExports();
