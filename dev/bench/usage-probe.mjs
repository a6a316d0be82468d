// Loaded into the watcher, which then answers SIGUSR2 with what it has used so far.
process.on('SIGUSR2', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const usage = { cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakBytes: maxRSS * 1024 };
  process.stderr.write(`${JSON.stringify({ level: 30, msg: 'Usage.', usage })}\n`);
});
