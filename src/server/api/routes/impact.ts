import { z } from 'zod';
import * as shapes from '../../../commands/api/shapes.ts';
import { type ProposedChange, assessImpact } from '../../../commands/impact/assess.ts';
import { GmsDownstream } from '../../../commands/impact/gms-downstream.ts';
import { operation } from '../../../commands/impact/operation.ts';
import { editsOfRecords } from '../../../commands/impact/record-edits.ts';
import { DECISIONS, EVIDENCE_STATUSES } from '../../../commands/impact/report.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { storedWaivers } from '../../../store/stored-waivers.ts';
import { allModels, readersOf } from '../../../store/verdicts.ts';
import { CatchUp } from '../../../watcher/catch-up.ts';
import { modelSyncStatuses } from '../../../watcher/status.ts';
import { defineRoute } from '../route.ts';

const { component, count, instant, schemaVersion, severity, text, texts, verdict, verdictChange } = shapes;

const dependants = z.array(
  component(
    'Dependant',
    z.object({
      urn: text,
      name: text,
      via: text,
      siblings: texts.optional(),
      columns: texts.optional(),
      owners: texts,
    }),
  ),
);

const impactReport = z.object({
  schemaVersion,
  decision: z.enum(DECISIONS),
  source: text,
  checkedAt: instant,
  baselinesConsulted: z.boolean(),
  policyHash: text,
  failOn: severity,
  change: z.object({
    kind: text,
    operations: z.array(z.record(text, text)).optional(),
    assets: z.array(z.object({ urn: text, aspects: texts, columns: texts })),
  }),
  models: z.array(verdictChange.omit({ model: true }).extend({ urn: text, onceApplied: verdict.optional() })),
  blastRadius: z.object({
    datasets: dependants,
    jobs: dependants,
    charts: dependants,
    dashboards: dependants,
    queries: dependants,
    owners: z.array(z.object({ urn: text, name: text, assets: texts })),
  }),
  evidence: z.array(
    z.object({ about: text, subject: text.optional(), status: z.enum(EVIDENCE_STATUSES), message: text }),
  ),
  risk: z.object({
    score: count,
    factors: z.array(z.object({ factor: text, count, each: count, most: count, points: count })),
  }),
  advice: z.object({ validation: texts, migration: texts, rollback: texts }),
  watcher: shapes.syncStatus,
});

export const assessChange = defineRoute({
  id: 'assessImpact',
  method: 'post',
  path: '/impact',
  summary: 'What a change would break, as `regate impact` gives it. Nothing is written',
  need: 'read',
  // No candidate policy, since one can name a module to run.
  body: mapping({
    changes: z.array(operation).min(1).max(200).optional(),
    metadata: z.array(z.unknown()).min(1).optional().describe('The records of a DataHub metadata file.'),
  }).refine(({ changes, metadata }) => !changes !== !metadata, 'give either changes or metadata'),
  answer: impactReport,
  async handle({ body: { changes, metadata = [] }, watcher: view, signal }) {
    const { state } = view;
    const watcher = await new CatchUp(state, signal).facts();
    return view.inTurn(signal, async () => {
      const now = Date.now();
      const records = metadata.map((value, i) => ({ value, line: () => i + 1 }));
      const change: ProposedChange = changes
        ? { kind: 'operations', operations: changes }
        : { kind: 'metadata', edits: await editsOfRecords('metadata', records, view.gms, { prefix: state.name, now }) };

      const [{ policy, hash: policyHash }, models, withheld] = await Promise.all([
        view.policy(),
        allModels(state),
        view.withheld(),
      ]);
      const modelsReading = async (urns: readonly string[]): Promise<string[]> => {
        // What a model that is yet to be gated will read is not recorded.
        const statuses = await modelSyncStatuses(state, models, watcher);
        const readers = await readersOf(state, urns);
        return [...new Set([...models.filter((_, i) => !statuses[i]?.current), ...readers])];
      };
      const report = await assessImpact({
        change,
        catalog: view.catalog(signal),
        models,
        modelsReading,
        downstream: new GmsDownstream(view.gmsSettings, signal),
        unlisted: withheld.map((type) => `The watcher's token may not read every ${type} in DataHub.`),
        source: 'watcher',
        policy: { ...policy, waivers: [...policy.waivers, ...(await storedWaivers(state, policy))] },
        policyHash,
        now,
      });
      return { ...report, watcher };
    });
  },
});
