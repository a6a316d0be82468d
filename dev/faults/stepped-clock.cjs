// Preloaded into each watcher. On SIGUSR2 its wall clock is set off by the milliseconds in the file that the runner names.
const { readFileSync } = require('node:fs');

const RealDate = Date;
const realNow = Date.now;
let offset = 0;
process.on('SIGUSR2', () => (offset = Number(readFileSync(process.env.CLOCK_OFFSET_FILE, 'utf8'))));
Date.now = () => realNow() + offset;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [realNow() + offset], newTarget),
});
