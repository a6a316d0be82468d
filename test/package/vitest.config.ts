import { defineConfig } from 'vitest/config';

// Apart from the other suites, since these install things. They have no time limit; each command that they run has one.
export default defineConfig({
  test: {
    include: ['test/package/*.test.ts'],
    testTimeout: 0,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 90_000, interval: 50 } },
  },
});
