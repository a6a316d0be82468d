// Preloaded into a watcher. Its wall clock runs an hour fast until SIGUSR2 puts it right. Each later SIGUSR2 moves its
// monotonic clock an hour ahead, which is how a Redis whose clock is put back looks from inside the process.
const HOUR = 3_600_000;
const [wall, monotonic] = [Date.now, performance.now.bind(performance)];
let signals = 0;
Date.now = () => wall() + (signals === 0 ? HOUR : 0);
performance.now = () => monotonic() + Math.max(signals - 1, 0) * HOUR;
process.on('SIGUSR2', () => signals++);
