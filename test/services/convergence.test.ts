import fc from 'fast-check';
import { expect, test } from 'vitest';
import { placesAtFault } from '../../dev/faults/tags.ts';
import {
  PII,
  TEAM,
  assertion,
  assertionRun,
  column,
  columnLineage,
  columnTagged,
  dataJob,
  dataset,
  deprecated,
  incident,
  job,
  lineage,
  mlModel,
  model,
  owned,
  record,
  schema,
  table,
  tagged,
  written,
} from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import { storedVerdictOf } from '../../dev/harness/stored.ts';
import { type ModelReport, identityOf } from '../../src/core/gate/report.ts';
import { tableOrSelf } from '../../src/core/urn/urn.ts';
import { regate } from '../support/cli.ts';
import { DAY, labelled, undated } from '../support/gate.ts';
import { watching } from '../support/stage.ts';

const tables = Array.from({ length: 6 }, (_, i) => dataset(`t${i}`));
const models = Array.from({ length: 5 }, (_, i) => mlModel(`m${i}`));
const group = 'urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,m,PROD)';
const PRODUCTION = 'urn:li:tag:mlflow_production';
let lastRunAt = Date.now() - DAY;
const step = fc.record({
  action: fc.nat(16),
  a: fc.nat(5),
  b: fc.nat(5),
  name: fc.constantFrom('x', 'y'),
  on: fc.boolean(),
});

function act(
  { hub }: Stage,
  keepsSchemaHistory: boolean,
  { action, a, b, name, on }: typeof step extends fc.Arbitrary<infer T> ? T : never,
) {
  const [to, from, urn] = [tables[a]!, tables[b]!, models[a % 5]!];
  const copies = { x: [column(from, name)], y: [column(from, 'y')] };
  const aspect = [
    'editableSchemaMetadata',
    'deprecation',
    keepsSchemaHistory ? 'ownership' : 'schemaMetadata',
    'ownership',
    'status',
    'upstreamLineage',
  ][b]!;
  const check = `urn:li:assertion:${name}`;
  const write = (...records: ReturnType<typeof record>[]) => hub.upsertAll(records);
  return [
    () => write(columnTagged(to, name, ...(on ? [PII] : []))),
    () => write(tagged(column(to, name), ...(on ? [PII] : []))),
    () => write(deprecated(to, on && name === 'x')),
    () => write(lineage(to, [from], on ? copies : {})),
    () => write(job(dataJob(name), [from], [to], { fineGrainedLineages: on ? columnLineage(to, copies) : [] })),
    () => write(...model(urn, [on ? from : column(from, name)])),
    () => write(on ? tagged(urn, 'urn:li:tag:gold') : owned(to)),
    () => write(record(on ? urn : to, 'status', { removed: name === 'x' && b < 2 })),
    () => write(schema(to, on ? ['x', 'y'] : [name]), owned(to, TEAM), written(to, Date.now() - b * 20 * DAY)),
    () => (hub.aspect(to, aspect) ? hub.rollback(to, aspect) : undefined),
    () => (hub.aspect(to, aspect) ? hub.deleteAspect(to, aspect) : undefined),
    () => (hub.aspect(dataJob(name), 'dataJobKey') && on ? hub.hardDelete(dataJob(name)) : undefined),
    () => (on && b < 2 ? hub.replayLog() : undefined),
    () => write(incident(name, [on ? to : column(to, name)], { priority: b, state: b < 4 ? 'ACTIVE' : 'RESOLVED' })),
    () => write(assertion(check, to), assertionRun(check, to, on ? 'FAILURE' : 'SUCCESS', ++lastRunAt)),
    () => write(...model(urn, [column(to, 'x')], labelled(column(from, name)))),
    () =>
      write(
        ...model(urn, [to], { groups: [group], trainingMetrics: [{ name: 'auc', value: `0.${b + 1}` }] }),
        tagged(urn, ...(on ? [PRODUCTION] : [])),
      ),
  ][action]!();
}

/** What only the watcher knows: which tables had upstreams, and schemas whose versions DataHub has lost. */
function comparable(report: ModelReport, keepsSchemaHistory: boolean) {
  const { urn, findings, gaps, upstreamDatasets } = undated(report);
  const isShared = ({ rule, kind }: { rule: string; kind: string }) =>
    kind !== 'lost-upstreams' && (keepsSchemaHistory || rule !== 'schema-drift');
  return { urn, upstreamDatasets, findings: findings.filter(isShared), gaps: gaps.filter(isShared) };
}

function standing(report: Pick<ModelReport, 'findings' | 'gaps'> | null | undefined) {
  return [...(report?.findings ?? []), ...(report?.gaps ?? [])].map(identityOf).sort();
}

/** What a reader of the diffs believes of a model. Each diff must go on from where the one before it ended. */
function replayed({ diffs }: Stage, urn: string) {
  let verdict: string | null = null;
  let open: string[] = [];
  for (const { before, after, findings, gaps } of diffs.filter((diff) => diff.model === urn)) {
    const gone = standing({ findings: findings.gone, gaps: gaps.gone });
    const added = standing({ findings: findings.added, gaps: gaps.added });
    expect([before, open], urn).toEqual([verdict, expect.arrayContaining(gone)]);
    verdict = after;
    open = [...open.filter((identity) => !gone.includes(identity)), ...added].sort();
  }
  return { verdict, open };
}

test.for([1, 2])(
  'after random writes, rollbacks, deletes and replays, it agrees with a from-scratch check (seed %i)',
  async (seed) => {
    const stage = await watching([
      ...tables.flatMap((urn) => table(urn, ['x', 'y'], Date.now() - 50 * DAY)),
      ...models.flatMap((urn, i) => model(urn, [tables[i]!])),
    ]);
    const { redis } = stage.installation;
    const keepsSchemaHistory = seed !== 1;
    const withoutBaselines = (report: ModelReport) => comparable(report, keepsSchemaHistory);
    const outcomes = new Set<string>();

    for (const steps of fc.sample(fc.array(step, { minLength: 50, maxLength: 50 }), { seed, numRuns: 3 })) {
      for (const each of steps) await act(stage, keepsSchemaHistory, each);
      await stage.hub.indexed();
      await stage.quiet();

      const { stdout } = await regate(['check', '--all', '--format', 'json'], { DATAHUB_GMS_URL: stage.hub.url });
      const stored: (ModelReport | null)[] = await Promise.all(
        models.map(async (urn) => (await storedVerdictOf({ redis }, urn)).report ?? null),
      );
      const fromScratch: ModelReport[] = JSON.parse(stdout).models;
      expect(stored.filter((report) => report !== null).map(withoutBaselines)).toEqual(
        fromScratch.map(withoutBaselines),
      );
      for (const report of fromScratch) outcomes.add(JSON.stringify([report.urn, standing(withoutBaselines(report))]));

      const blocking = stored.flatMap(
        (report) => report?.findings.filter((each) => each.blocking && each.kind !== 'possible') ?? [],
      );
      for (const urn of tables) {
        const isDeleted = (stage.hub.aspect(urn, 'status') as { removed?: boolean } | undefined)?.removed;
        const rules = blocking
          .filter((finding) => !isDeleted && placesAtFault(finding).map(tableOrSelf).includes(urn))
          .map(({ rule }) => `regate:risk:${rule}`);
        expect(await stage.tagsOf(urn), urn).toEqual([...new Set(rules)].sort());
      }
      for (const [i, urn] of models.entries()) {
        const { verdict, rules = {} } = stored[i] ?? {};
        const failing = Object.keys(rules).filter((rule) => rules[rule] === 'fail');
        const wanted = [
          ...({ block: ['blocked'], unknown: ['unverified'] }[verdict as string] ?? []),
          ...failing.map((rule) => `risk:${rule}`),
        ];
        expect((await stage.tagsOf(urn)).filter((tag) => tag.startsWith('regate:'))).toEqual(
          wanted.map((name) => `regate:${name}`).sort(),
        );
        expect(replayed(stage, urn), urn).toEqual({ verdict: verdict ?? null, open: standing(stored[i]) });
      }
    }
    // The steps did change things. Diffs are no measure of that: changes close together share one.
    expect(outcomes.size).toBeGreaterThan(2 * models.length);
    expect(stage.watchers[0]?.errors).toEqual([]);
  },
);
