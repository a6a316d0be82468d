import { describe, expect, test } from 'vitest';
import { column } from '../../dev/harness/estate.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import type { FactStore } from '../../src/core/facts/fact-store.ts';
import { type CheckReport, checkModels } from '../../src/core/gate/check-models.ts';
import { sortedUnique } from '../../src/core/support/collections.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { formatReport } from '../../src/reports/format.ts';
import { expected, orderDetails, showcaseFiles } from '../support/corpus.ts';
import { addProbe, catalogOf, now } from './golden.ts';

const SCREEN = { columns: 120, rows: 40 };

const { policy, hash: policyHash } = await loadPolicy();
const check = (catalog: FactStore, ...names: string[]) =>
  checkModels({ catalog, source: 'files', policy, policyHash, names, all: false, now });

function rowsOf(report: CheckReport): number {
  const lines = formatReport(report, 'text').trimEnd().split('\n');
  return lines.reduce((rows, line) => rows + Math.max(1, Math.ceil(line.length / SCREEN.columns)), 0);
}

/** Each kind of gap is told once, with what is missing and what to do about it. */
function expectUsefulGaps(report: CheckReport) {
  const { urn, gaps } = report.models[0]!;
  for (const { subject, message, fix, kind } of gaps) {
    const names = subject === urn ? [shortName(urn), 'the model'] : [shortName(subject)];
    expect(
      names.filter((name) => message.includes(name)),
      message,
    ).not.toEqual([]);
    expect(fix, kind).toMatch(/^(Add|Declare|Ingest|Let|Link|Log|Name|Record|Run|Set|Switch) .+\.$/);
  }
  const absent = gaps.filter(({ kind }) => kind === 'never-ingested').map(({ subject }) => subject);
  const causes = gaps.filter(({ kind, subject }) => kind === 'never-ingested' || !absent.includes(subject));
  const kinds = sortedUnique(causes.map(({ kind }) => kind));
  const told = [
    ...formatReport(report, 'text').matchAll(/^ {2}not checked .*?\/(\S+) .+\n(?: {4}The same .+\n)? {4}Fix: /gm),
  ];
  expect(told.map(([, kind]) => kind!).sort()).toEqual(kinds);
  for (const kind of kinds) expect(formatReport(report, 'markdown')).toContain(`/${kind}`);
}

describe('on the showcase, under the default policy', () => {
  const store = catalogOf(showcaseFiles);
  const harmless = ['quantity', 'unit_price'].map((name) => column(orderDetails, name));

  test.for([
    ['a label and a training time', column(orderDetails, 'order_status'), {}, []],
    ['neither', undefined, { created: undefined }, ['no-label', 'no-training-time']],
  ] as const)('a model on two harmless columns, with %s, gets a short list', async ([, label, more, gaps]) => {
    const report = await check(store, addProbe(store, harmless, label, more));
    const model = report.models[0]!;
    expect(model.verdict).toBe('warn');
    // Both concern a table that its two columns pass through, of the 48 upstream.
    expect(model.findings.map(({ rule, kind, subject }) => `${rule} ${kind} ${shortName(subject)}`)).toEqual([
      'freshness dormant snowflake:b2fd91.order_entry_db.analytics.order_details',
      'pii table postgres:b2fd91.order_entry_db.order_entry.order_items',
    ]);
    expect(model.gaps.map(({ kind }) => kind)).toEqual(gaps);
    expectUsefulGaps(report);
    expect(rowsOf(report)).toBeLessThanOrEqual(SCREEN.rows);
  });

  test.for<[string, () => string]>([
    ['reads the whole table', () => addProbe(store, [orderDetails], column(orderDetails, 'order_status'))],
    ['shares ancestors with its label', () => addProbe(store, harmless, column(orderDetails, 'line_total'))],
  ])('the report on a model that %s fits a screen', async ([, add]) => {
    expect(rowsOf(await check(store, add()))).toBeLessThanOrEqual(SCREEN.rows);
  });

  test('dozens of gaps are folded by kind', async () => {
    const report = await check(store, addProbe(store, Object.keys(expected.showcase_ecommerce.pii_at_dataset_level)));
    expect(report.models[0]!.gaps.length).toBeGreaterThan(24);
    expectUsefulGaps(report);
  });
});

test.for(
  Object.entries<{ models: object }>(expected.ml_files).flatMap(([file, { models }]) =>
    Object.keys(models).map((urn) => [urn, file] as const),
  ),
)('the report on %s fits a screen and says what to supply', async ([urn, file]) => {
  const report = await check(catalogOf(file), urn);
  expect(report.models[0]!.findings.length).toBeLessThanOrEqual(5);
  expectUsefulGaps(report);
  expect(rowsOf(report)).toBeLessThanOrEqual(SCREEN.rows);
});
