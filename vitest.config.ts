import { defineConfig } from 'vitest/config';

const onRealServices = {
  globalSetup: ['test/support/start-services.ts'],
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 45_000, interval: 50 } },
};

export default defineConfig({
  test: {
    // The tests on real services also wait.
    maxWorkers: 3,
    projects: [
      { test: { name: 'unit', include: ['test/unit/*.test.ts'], testTimeout: 60_000 } },
      // These are pure, so they can share one load of the modules.
      { test: { name: 'rules', include: ['test/unit/*/*.test.ts'], testTimeout: 60_000, isolate: false } },
      { test: { name: 'services', include: ['test/services/**/*.test.ts'], ...onRealServices } },
      { test: { name: 'alertmanager', include: ['test/alertmanager/*.test.ts'], ...onRealServices } },
      { test: { name: 'browser', include: ['test/browser/*.test.ts'], ...onRealServices } },
      {
        test: {
          name: 'mlflow',
          include: ['test/mlflow/*.test.ts'],
          ...onRealServices,
          globalSetup: ['test/support/start-mlflow.ts', ...onRealServices.globalSetup],
        },
      },
      { test: { name: 'real', include: ['test/real/**/*.test.ts'], testTimeout: 600_000, hookTimeout: 120_000 } },
      {
        test: {
          name: 'corpus',
          include: ['test/corpus/**/*.test.ts'],
          ...onRealServices,
          globalSetup: ['test/support/fetch-python.ts', ...onRealServices.globalSetup],
        },
      },
    ],
  },
});
