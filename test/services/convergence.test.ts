import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  PII,
  TEAM,
  column,
  columnLineage,
  columnTagged,
  dataJob,
  dataset,
  deprecated,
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
import type { ModelReport } from '../../src/gate/report.ts';
import { wantedTags } from '../../src/sinks/tag-proposals.ts';
import { stateKey } from '../../dev/harness/quiet.ts';
import { regate } from '../support/cli.ts';
import { DAY } from '../support/gate.ts';
import { watching } from '../support/stage.ts';

const tables = Array.from({ length: 6 }, (_, i) => dataset(`t${i}`));
const models = Array.from({ length: 5 }, (_, i) => mlModel(`m${i}`));
const step = fc.record({
  action: fc.nat(12),
  a: fc.nat(5),
  b: fc.nat(5),
  name: fc.constantFrom('x', 'y'),
  on: fc.boolean(),
});

function act({ hub }: Stage, { action, a, b, name, on }: typeof step extends fc.Arbitrary<infer T> ? T : never) {
  const [to, from, urn] = [tables[a]!, tables[b]!, models[a % 5]!];
  const copies = { x: [column(from, name)], y: [column(from, 'y')] };
  const aspect = ['editableSchemaMetadata', 'deprecation', 'schemaMetadata', 'ownership', 'status', 'upstreamLineage'][
    b
  ]!;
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
  ][action]!();
}

/** The one thing that the watcher knows and a from-scratch check does not. */
const withoutBaselines = ({ urn, findings, gaps, upstreamDatasets }: ModelReport) => ({
  urn,
  findings,
  upstreamDatasets,
  gaps: gaps.filter(({ kind }) => kind !== 'lost-upstreams'),
});

test.for([1, 2, 3])(
  'after random writes, rollbacks, deletes and replays, it agrees with a from-scratch check (seed %i)',
  async (seed) => {
    const stage = await watching([
      ...tables.flatMap((urn) => table(urn, ['x', 'y'], Date.now() - 50 * DAY)),
      ...models.flatMap((urn, i) => model(urn, [tables[i]!])),
    ]);
    const { redis } = stage.installation;

    for (const steps of fc.sample(fc.array(step, { minLength: 40, maxLength: 40 }), { seed, numRuns: 3 })) {
      for (const each of steps) await act(stage, each);
      await stage.hub.indexed();
      await stage.quiet();

      const { stdout } = await regate(['check', '--all', '--format', 'json'], { DATAHUB_GMS_URL: stage.hub.url });
      const stored: (ModelReport | null)[] = await Promise.all(
        models.map(async (urn) => JSON.parse((await redis.hget(stateKey(`verdict:${urn}`), 'report')) ?? 'null')),
      );
      expect(stored.filter((report) => report !== null).map(withoutBaselines)).toEqual(
        JSON.parse(stdout).models.map(withoutBaselines),
      );

      for (const [i, urn] of models.entries()) {
        const wanted = wantedTags(stored[i] ?? undefined, 'regate').map((tag) => tag.replace('urn:li:tag:', ''));
        expect((await stage.tagsOf(urn)).filter((tag) => tag !== 'gold')).toEqual(wanted.sort());
        expect(stage.diffs.findLast((diff) => diff.model === urn)?.after).toBe(stored[i]?.verdict ?? null);
      }
    }
    expect(stage.diffs.length).toBeGreaterThan(20);
    expect(stage.watchers[0]?.errors).toEqual([]);
  },
);
