import { readFile } from 'node:fs/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { mlModel, model } from '../../dev/harness/estate.ts';
import { readMetadataFiles } from '../../src/datahub/metadata-files.ts';
import { columnUrn } from '../../src/datahub/urn.ts';
import { CatalogReader } from '../../src/facts/catalog.ts';
import type { FactStore } from '../../src/facts/fact-store.ts';
import { ownersOf } from '../../src/facts/owners.ts';
import { project } from '../../src/facts/project.ts';
import { evaluateModel } from '../../src/gate/evaluate.ts';
import { traceLineage } from '../../src/lineage/lineage.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { corpusFile, expected, orderDetails, showcaseFiles } from '../support/corpus.ts';

const now = Date.parse('2027-01-01');
const projection = { prefix: 'regate', now };
const { policy } = await loadPolicy();
const read = (...files: string[]) => readMetadataFiles(files.map(corpusFile), projection);
const gate = async (store: FactStore, urn: string) =>
  (await evaluateModel(store, urn, { policy, clock: { now, dataAsOf: now }, ignoreScope: true })).report!;

test.for(Object.keys(expected.ml_files))(
  'the models of %s reach the expected datasets, and none passes',
  async (file) => {
    const store = await read(file);
    const { models } = expected.ml_files[file];
    expect(store.models()).toEqual(Object.keys(models).sort());
    for (const urn of store.models()) {
      const report = await gate(store, urn);
      expect(report.upstreamDatasets).toEqual(models[urn].upstream_datasets);
      expect(report.verdict).not.toBe('pass');
      expect(report.gaps.filter(({ kind }) => kind === 'rule-error')).toEqual([]);
    }
  },
);

test.for(Object.entries<{ distinct_column_edges: number }>({ ...expected.ml_files, ...expected.other_files }))(
  '%s yields every column edge, those in patches too',
  async ([file, { distinct_column_edges: count }]) => {
    const text = await readFile(corpusFile(file), 'utf8');
    const urns = new Set(
      [...text.matchAll(/"(?:entityUrn|urn)": "(urn:li:data(?:set|Job):[^"]+)"/g)].map(([, urn]) => urn!),
    );
    const edges = (await (await read(file)).load([...urns]))
      .flatMap(({ facts }) => (facts.upstreamLineage ?? facts.dataJobInputOutput)?.columns ?? [])
      .flatMap(({ to, from, pairs }) => (from ? pairs.map((pair) => JSON.stringify([to, from, pair])) : []));
    expect(new Set(edges).size).toBe(count);
  },
);

describe('the showcase', () => {
  const showcase = expected.showcase_ecommerce;
  let store: FactStore;
  let count = 0;
  const modelReading = (...inputs: string[]) => {
    const urn = mlModel(`probe${count++}`);
    for (const each of model(urn, inputs))
      for (const update of project(urn, each.aspect, each.value, projection)) store.put(update);
    return urn;
  };
  beforeAll(async () => {
    store = await read(...showcaseFiles);
  });

  test.for(Object.entries<string[]>(showcase.upstream_datasets_of))('the closure of %s', async ([table, upstreams]) => {
    expect((await gate(store, modelReading(table))).upstreamDatasets).toEqual(
      [...new Set([table, ...upstreams])].sort(),
    );
  });

  test.for<{ why: string; columns: string[]; all_upstream_columns_of_last: string[] }>(showcase.column_paths)(
    '$why',
    async (path) => {
      const last = path.columns.at(-1)!;
      const { columns } = await traceLineage(new CatalogReader(store), modelReading(last), () => ({}), policy.limits);
      const reached = columns.columns.flatMap(({ spellings }) => spellings.map(columnUrn));
      expect(reached.sort()).toEqual([...new Set([...path.columns, ...path.all_upstream_columns_of_last])].sort());
    },
  );

  test('every labelled column blocks a model that reads it, also where only its sibling has the label', async () => {
    const labelled = Object.entries<object>(showcase.pii_columns).flatMap(([dataset, columns]) =>
      Object.keys(columns).map((column) => ({ dataset, column })),
    );
    expect(labelled).toHaveLength(158);
    for (const each of [...labelled, ...showcase.pii_columns_labelled_only_on_sibling]) {
      const { findings } = await gate(store, modelReading(columnUrn(each)));
      expect(findings[0], columnUrn(each)).toMatchObject({ rule: 'pii', kind: 'column' });
    }
  });

  test('a model that reads two harmless columns of order_details is not blocked', async () => {
    const report = await gate(
      store,
      modelReading(...['quantity', 'unit_price'].map((column) => columnUrn({ dataset: orderDetails, column }))),
    );
    expect(report.verdict).toBe('warn');
    expect(report.findings.map(({ rule, kind }) => `${rule} ${kind}`)).toEqual(['freshness dormant', 'pii table']);
  });

  test('owners come from the expected fallbacks', () => {
    const via = (source: string) =>
      showcase.datasets_without_owners.filter((urn: string) => ownersOf(store, urn)?.source === source);
    expect(via('sibling')).toEqual(showcase.of_those_owned_via_sibling);
    expect(via('container')).toEqual(showcase.of_those_owned_via_container);
  });
});
