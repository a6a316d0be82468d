import { Worker } from 'node:worker_threads';

let thread;
let lastRun = Promise.resolve();

/** Vitest starts a thread for each run, and that costs more than the tests of a mutant. This pool keeps one. */
function createPoolWorker({ env, execArgv }) {
  let release;
  return {
    name: 'kept-thread',
    async start() {
      const previous = lastRun;
      lastRun = new Promise((resolve) => (release = resolve));
      await previous;
      thread ??= new Worker('./dev/mutation/worker.mjs', { env, execArgv }).once('exit', () => (thread = undefined));
    },
    async stop() {
      for (const event of ['message', 'error']) thread?.removeAllListeners(event);
      release();
    },
    on: (event, listener) => thread?.on(event, listener),
    off: (event, listener) => thread?.off(event, listener),
    send: (message) => thread?.postMessage(message),
    deserialize: (message) => message,
  };
}

let vitest;

const reporter = {
  onInit: (instance) => (vitest = instance),
  // Or the failures of earlier runs would be counted in this one.
  onTestRunStart: () => vitest.state.idMap.clear(),
  // A file that does not load has no failed test, and Stryker would take the mutant for a survivor.
  onTestRunEnd(modules) {
    for (const { message } of modules.flatMap((module) => module.errors())) vitest.state.catchError(new Error(message));
  },
};

export default {
  plugins: [
    {
      name: 'kept-thread',
      // Stryker overrides a pool that is named in the configuration.
      configureVitest({ project }) {
        Object.assign(project.config, { pool: 'kept-thread', poolRunner: { name: 'kept-thread', createPoolWorker } });
      },
    },
  ],
  test: {
    include: ['test/unit/rules/*.test.ts', 'test/unit/{verdict,policy-overrides}.test.ts'],
    isolate: false,
    reporters: [reporter],
    cache: false,
    testTimeout: 30_000,
  },
};
