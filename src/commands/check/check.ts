import { z } from 'zod';
import { auditLogOf, writeSettingsOf } from '../../config/config.ts';
import { values } from '../../config/values.ts';
import { type CheckReport, checkModels } from '../../core/gate/check-models.ts';
import { type LineageGraph, lineageGraphOf } from '../../core/gate/lineage-graph.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { summarise } from '../../core/gate/summary.ts';
import type { WritePlan } from '../../core/gate/write-plan.ts';
import { severity } from '../../core/policy/rule-schema.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { mapping } from '../../core/support/schemas.ts';
import { describeDecision } from '../../reports/write-back.ts';
import type { CheckOptions } from '../common/check-options.ts';
import { callback, parseOptions, sharedOptions } from '../common/library-options.ts';
import { openCatalog, withMemory } from '../common/open-catalog.ts';
import { OneOffWriter } from '../edits/one-off-writer.ts';
import { withWatcherVerdicts } from './watcher-verdicts.ts';
import { writeAfterCheck } from './write-back.ts';

const checkOptions = mapping({
  models: z.array(z.string()).default([]),
  all: z.boolean().default(false),
  ...sharedOptions,
  state: z.string().min(1, 'must not be empty').optional(),
  now: z.date().optional(),
  server: values.httpUrl.optional(),
  failOn: severity.optional(),
  writeBack: values.writeBackMode.default('off'),
  onProgress: callback<CheckOptions['onProgress']>(),
});

/** A report, with the means to draw the models in it. */
export interface Checked {
  report: CheckReport;
  lineageOf(model: ModelReport): Promise<{ graph: LineageGraph; uiUrl?: string | null }>;
}

/** Gates models once. Rejects with a `SetupError` where the command would exit with 2. */
export async function check(options: CheckOptions): Promise<CheckReport> {
  return (await checkWithLineage(options)).report;
}

export async function checkWithLineage(options: CheckOptions): Promise<Checked> {
  const data = parseOptions(checkOptions, options);
  const { models: names, all, failOn, writeBack, onProgress, onWarning: warn = () => {} } = data;
  if (writeBack === 'apply' && !data.confirm)
    throw new SetupError('--write-back apply changes DataHub, and needs --confirm.');
  if (names.length === 0 && !all) throw new SetupError('Name a model to check, or pass --all.');
  const { server } = data;
  if (server !== undefined) {
    const { checkAtServer, lineageAtServer } = await import('../api/client.ts');
    return { report: await checkAtServer(server, data), lineageOf: ({ urn }) => lineageAtServer(server, urn) };
  }

  if (data.confirm && writeBack === 'off') warn('Nothing is written: --confirm goes with --write-back apply.');

  const opened = await openCatalog(data, warn);
  const { configuration, policy, policyHash, memory, now, catalog, files } = opened;
  const source = files && writeBack !== 'apply' ? files : await opened.connect();
  const gms = source === files ? undefined : await opened.connect();
  const writer =
    writeBack === 'off'
      ? undefined
      : await OneOffWriter.open(source, writeBack === 'apply' ? gms : undefined, {
          file: auditLogOf(configuration),
          by: 'check',
          warn,
        });

  const plans = new Map<string, WritePlan>();
  const report = await checkModels({
    catalog,
    source: opened.source,
    policy: { ...policy, failOn: failOn ?? policy.failOn },
    policyHash,
    memory,
    names,
    all,
    now,
    onProgress,
    onPlan: (model, plan) => plans.set(model, plan),
  });
  const lineageOf: Checked['lineageOf'] = async (model) => ({
    graph: await lineageGraphOf(withMemory(opened), model),
    uiUrl: writeSettingsOf(configuration).uiUrl,
  });
  // With another time or threshold it is bound to differ, and a check that writes has put that verdict there itself.
  const isComparable = data.now === undefined && failOn === undefined;
  if (!writer) return { report: isComparable ? withWatcherVerdicts(report, opened) : report, lineageOf };

  const isWhole = all && !files && !report.hidden.some(({ required }) => required);
  const whole = isWhole && gms ? { gms, models: catalog.models() } : undefined;
  await writeAfterCheck({ report, plans, settings: writeSettingsOf(configuration), whole }, writer).catch(
    (failure: unknown) =>
      writer.record([
        { kind: 'all', outcome: 'failed', target: 'DataHub', summary: 'read what is there', reason: reasonOf(failure) },
      ]),
  );
  if (opened.mlflowSettings && configuration.file.writeBack.mlflowTags) {
    // Loaded only now, so that a check without MLflow does not pay for its HTTP client.
    const { tagMlflow } = await import('../edits/tag-mlflow.ts');
    const summaries = new Map(report.models.map((model) => [model.urn, summarise(model, plans.get(model.urn), false)]));
    await tagMlflow({ settings: opened.mlflowSettings, configuration, summaries, isWhole }, writer);
  }
  for (const decision of writer.decisions.filter(({ outcome }) => outcome === 'failed'))
    warn(describeDecision(decision));
  return { report: { ...report, ...(await writer.report()) }, lineageOf };
}
