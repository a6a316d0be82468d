import { readFileSync, readdirSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { parentPort } from 'node:worker_threads';
import { init, runBaseTests, setupEnvironment } from 'vitest/worker';

// Every test runs every rule, so coverage alone would try each mutant against all of them.
const TESTS_OF = {
  'assertion-results': ['assertions', 'freshness'],
  'column-gaps': ['pii', 'leakage', 'lineage'],
  flow: ['pii', 'leakage'],
  'freshness-limits': ['freshness'],
  'label-finder': ['pii', 'leakage'],
  'label-names': ['pii', 'leakage'],
  'labelled-data': ['pii', 'leakage', 'custom'],
  'metric-directions': ['performance'],
  'schema-changes': ['schema-drift'],
  'serving-version': ['performance'],
};

// The tests keep the policies that they have loaded.
const RUN_BY_POLICY_LOAD = ['policy/waivers.ts', 'rules/rule.ts'];

const sources = new Map();
for (const file of readdirSync('src/core', { recursive: true, encoding: 'utf8' }).filter((each) =>
  each.endsWith('.ts'),
)) {
  for (const [, id] of readFileSync(`src/core/${file}`, 'utf8').matchAll(/stryMutAct_\w+\("(\d+)"\)/g))
    sources.set(id, file);
}
const testFiles = readdirSync('test/unit/rules').map((file) => basename(file, '.test.ts'));

/** Undefined for code that all rules share. */
function testsOf(source = '') {
  if (source.startsWith('rules/custom/')) return ['custom'];
  const name = basename(source, '.ts');
  return TESTS_OF[name] ?? (testFiles.includes(name) ? [name] : undefined);
}

const killedAt = new Map();
let modules;
let mutatedAtLoad;

/** Makes a source file, and all that imports it, run again on the next import. */
function unload(source) {
  const stale = new Set(modules.getModulesByFile(resolve('src/core', source)));
  for (const module of stale) {
    for (const importer of module.importers) stale.add(modules.getModuleById(importer) ?? module);
    Object.assign(module, { evaluated: false, promise: undefined, exports: undefined });
  }
}

async function runTests(state, traces) {
  const { activeMutant, mutantActivation, globalNamespace } = state.providedContext;
  const source = sources.get(activeMutant);
  if (globalThis[globalNamespace]) globalThis[globalNamespace].activeMutant = undefined;

  // A mutant in a constant takes effect only when its module loads, and lasts until it loads again.
  if (mutatedAtLoad) unload(mutatedAtLoad);
  mutatedAtLoad = mutantActivation === 'static' || RUN_BY_POLICY_LOAD.includes(source) ? source : undefined;
  if (mutatedAtLoad && modules) unload(mutatedAtLoad);

  const names = testsOf(source);
  const files = state.ctx.files
    .filter(({ filepath }) => !names || [...names, 'every-rule'].includes(basename(filepath, '.test.ts')))
    .sort((a, b) => (killedAt.get(b.filepath) ?? 0) - (killedAt.get(a.filepath) ?? 0));
  for (const file of files) {
    state.ctx.files = [file];
    await runBaseTests('run', state, traces);
    modules = state.evaluatedModules;
    if ((await state.rpc.getCountOfFailedTests()) > 0) {
      killedAt.set(file.filepath, Date.now());
      return;
    }
  }
}

const listeners = [];

init({
  post: (message) => parentPort.postMessage(message),
  on(listener) {
    listeners.push(listener);
    parentPort.on('message', listener);
  },
  off: (listener) => parentPort.off('message', listener),
  // The first listener takes the next run; the rest belong to the one that has ended.
  teardown() {
    for (const listener of listeners.splice(1)) parentPort.off('message', listener);
  },
  setup: setupEnvironment,
  runTests,
});
