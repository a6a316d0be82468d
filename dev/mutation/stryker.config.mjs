export default {
  plugins: ['@stryker-mutator/vitest-runner', './dev/mutation/wording.mjs'],
  mutate: [
    'src/core/rules/**/*.ts',
    'src/core/gate/{report,run-rule,evaluate,diff,evidence-time}.ts',
    'src/core/policy/{rule-settings,waivers}.ts',
  ],
  ignorers: ['wording'],
  testRunner: 'vitest',
  vitest: { configFile: 'dev/mutation/vitest.config.mjs', related: false },
  concurrency: 1,
  // The kept thread holds on to a little of every run.
  maxTestRunnerReuse: 800,
  timeoutMS: 20_000,
  // Stryker would rewrite a tsconfig through the compiler's JavaScript API, which TypeScript 7 lacks.
  tsconfigFile: '',
  disableTypeChecks: false,
  ignorePatterns: ['/.cache', '/dist', '/docs'],
  tempDirName: '.cache/mutation/sandbox',
  incremental: true,
  incrementalFile: '.cache/mutation/results.json',
  reporters: ['progress', 'clear-text', 'html'],
  clearTextReporter: { reportMutants: false, reportTests: false },
  htmlReporter: { fileName: '.cache/mutation/report.html' },
};
