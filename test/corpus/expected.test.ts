import { readFileSync, readdirSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadPolicy } from '../../src/config/policy/load.ts';
import { aspectsRead } from '../../src/core/facts/aspects.ts';
import { CatalogReader } from '../../src/core/facts/catalog.ts';
import { deploymentsOf } from '../../src/core/facts/deployments.ts';
import { exists } from '../../src/core/facts/entity.ts';
import type { FactStore } from '../../src/core/facts/fact-store.ts';
import { piiClaimOf } from '../../src/core/facts/label-names.ts';
import { labelsIn } from '../../src/core/facts/labels.ts';
import { ownersOf } from '../../src/core/facts/owners.ts';
import { siblingsOf } from '../../src/core/facts/siblings.ts';
import { ColumnLabels } from '../../src/core/lineage/column-facts.ts';
import { traceLineage } from '../../src/core/lineage/lineage.ts';
import { labelFinder } from '../../src/core/rules/helpers/label-finder.ts';
import { groupBy, sortedUnique } from '../../src/core/support/collections.ts';
import { columnUrn, entityTypeOf, isDataset, parseColumnUrn } from '../../src/core/urn/urn.ts';
import { readAspects } from '../../src/datahub/files/metadata-files.ts';
import { columnEdgesOf } from '../support/column-edges.ts';
import { corpusFile, expected, showcaseFiles } from '../support/corpus.ts';
import { type Json, addProbe, aspectsIn, gate, probe, projection, subjectsOf } from './golden.ts';

const { policy } = await loadPolicy();
const read = async (...files: string[]) => (await readAspects(files.map(corpusFile), projection)).toFacts();
const trace = (store: FactStore, urn: string) => traceLineage(new CatalogReader(store), urn, () => ({}), policy.limits);
const ask = <T>(store: FactStore, question: (catalog: CatalogReader) => T) => {
  const reader = new CatalogReader(store);
  return reader.settle(() => question(reader));
};

const showcase = expected.showcase_ecommerce;
const singleFiles = Object.entries<Json>({ ...expected.ml_files, ...expected.other_files });
const graphs = [
  ...singleFiles.map(([name, answers]) => ({ name, files: [name], answers })),
  { name: 'the showcase', files: showcaseFiles, answers: showcase },
];

test('no file of the corpus is left out', () => {
  const present = readdirSync(corpusFile('.'), { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.json'),
  );
  const index = 'showcase-ecommerce/index.json';
  expect(present.sort()).toEqual([...graphs.flatMap(({ files }) => files), 'expected.json', index].sort());
  const listed = JSON.parse(readFileSync(corpusFile(index), 'utf8')).files;
  expect(listed.map(({ path }: { path: string }) => `showcase-ecommerce/${path}`)).toEqual(showcaseFiles);
});

describe.for(graphs)('$name', ({ files, answers }) => {
  const urns = sortedUnique(files.flatMap(aspectsIn).map(({ urn }) => urn));
  let store: FactStore;
  beforeAll(async () => {
    store = await read(...files);
  });

  test('holds every entity of a type that is read', () => {
    // What is known of a column is kept on its table.
    const isKept = (type: string) => aspectsRead(type).length > 0 && type !== 'schemaField';
    const held = groupBy(
      urns.filter((urn) => exists(store.entity(urn))),
      entityTypeOf,
    );
    expect(Object.fromEntries([...held].map(([type, all]) => [type, all.length]))).toEqual(
      Object.fromEntries(Object.entries(answers.entities).filter(([type]) => isKept(type))),
    );
    expect(urns.flatMap((urn) => store.entity(urn).unreadable)).toEqual([]);
  });

  test('yields every column edge, those in patches too', () => {
    const edges = urns
      .map((urn) => store.entity(urn))
      .flatMap(({ facts }) => columnEdgesOf((facts.upstreamLineage ?? facts.dataJobInputOutput)?.columns))
      .filter(([, , from]) => from)
      .map((edge) => JSON.stringify(edge));
    expect(new Set(edges).size).toBe(answers.distinct_column_edges);
  });

  test('a model on any table is judged by every rule, and only the failed assertions are found', async () => {
    const failed: { assertee: string }[] = answers.assertions_whose_latest_run_failed ?? [];
    const assertees = failed.map(({ assertee }) => assertee);
    for (const table of sortedUnique([...urns.filter(isDataset), ...assertees])) {
      const { findings, gaps, upstreamDatasets } = await probe(store, [table]);
      expect(subjectsOf(gaps, 'rule-error', 'unreadable', 'limit'), table).toEqual([]);
      expect(subjectsOf(findings, 'failed', 'assertion'), table).toEqual(
        assertees.filter((assertee) => upstreamDatasets.includes(assertee)),
      );
    }
  });
});

describe.for(Object.entries<Json>(expected.ml_files))('%s', ([file, answers]) => {
  test('has the expected models', async () => {
    expect((await read(file)).models()).toEqual(Object.keys(answers.models).sort());
  });

  describe.for(Object.entries<Json>(answers.models))('%s', ([urn, wanted]) => {
    let store: FactStore;
    beforeAll(async () => {
      store = await read(file);
    });

    test('reaches its datasets by strong edges alone, and does not pass', async () => {
      const report = await gate(store, urn);
      expect(report.upstreamDatasets).toEqual(wanted.upstream_datasets);
      expect((await trace(store, urn)).direct.map((table) => table.urn)).toEqual(wanted.direct_datasets);
      for (const weak of wanted.extra_datasets_via_weak_edges) expect(JSON.stringify(report)).not.toContain(weak);
      expect(subjectsOf(report.gaps, 'no-data')).toEqual(wanted.upstream_datasets.length > 0 ? [] : [urn]);
      expect(subjectsOf(report.gaps, 'rule-error')).toEqual([]);
      expect(report.verdict).not.toBe('pass');
    });

    test("has its own owners, else its group's, else its container's, else a finding", async () => {
      const nearest = [
        { source: 'own', urns: wanted.owners },
        { source: 'group', urns: wanted.group_owners },
        { source: 'container', urns: wanted.nearest_container_owners },
      ].find(({ urns }) => urns.length > 0);
      expect(await ask(store, (catalog) => ownersOf(catalog, urn))).toEqual(
        nearest && { ...nearest, names: expect.any(Array) },
      );
      expect(nearest?.source === 'own').toBe(wanted.has_owners);
      expect(subjectsOf((await gate(store, urn)).findings, 'no-owner').includes(urn)).toBe(!nearest);
    });

    test('has a gap for whatever it names that is not described', async () => {
      const { gaps } = await gate(store, urn);
      // SageMaker names an endpoint by its ARN, and describes it under its name.
      const arns: string[] = wanted.references_without_aspects.filter((each: string) => each.includes(':endpoint/'));
      const dangling = wanted.references_without_aspects.filter((each: string) => !arns.includes(each));
      expect(subjectsOf(gaps, 'never-ingested', 'unresolved-deployment')).toEqual(
        sortedUnique([...wanted.datasets_without_aspects, ...dangling]),
      );
      expect(subjectsOf(gaps, 'no-schema')).toEqual(wanted.datasets_without_schema);
      const links = await ask(store, (catalog) => deploymentsOf(catalog, urn));
      expect(arns.map((arn) => links.find(({ link }) => link === arn)?.deployment?.urn)).toEqual(
        arns.map((arn) => arn.replace(/arn:.*:endpoint\//, '')),
      );
    });
  });

  test('a model on one feature reads its sources, with a gap for those that are not described', async () => {
    const store = await read(file);
    const undescribed: string[] = [];
    for (const [feature, sources] of Object.entries<string[]>(answers.feature_sources)) {
      const urn = addProbe(store, undefined, undefined, { mlFeatures: [feature] });
      const { gaps } = await gate(store, urn);
      expect((await trace(store, urn)).tables.datasetsReadBy(feature), feature).toEqual(sources);
      expect(subjectsOf(gaps, 'no-data'), feature).toEqual(sources.length > 0 ? [] : [urn]);
      undescribed.push(...subjectsOf(gaps, 'never-ingested').filter((each) => sources.includes(each)));
    }
    expect(sortedUnique(undescribed)).toEqual(answers.feature_sources_without_aspects);
  });
});

describe('the showcase, in detail', () => {
  const aspects = showcaseFiles.flatMap(aspectsIn);
  const schemas = new Map<string, string[]>(
    aspects
      .filter(({ aspect }) => aspect === 'schemaMetadata')
      .map(({ urn, value }) => [urn, value.fields.map(({ fieldPath }: { fieldPath: string }) => fieldPath)]),
  );
  const labelled = Object.entries<Json>(showcase.pii_columns).flatMap(([dataset, columns]) =>
    Object.entries<object>(columns).map(([column, places]) => ({ dataset, column, places })),
  );
  const piiColumns = new Set([...labelled, ...showcase.pii_columns_labelled_only_on_sibling].map(columnUrn));
  const piiLike = (labels: readonly string[] = []) =>
    sortedUnique(labels.filter((label) => label in showcase.pii_like_labels));
  let store: FactStore;
  beforeAll(async () => {
    store = await read(...showcaseFiles);
  });

  test.for(Object.entries<string[]>(showcase.upstream_datasets_of))('the closure of %s', async ([table, upstreams]) => {
    expect((await probe(store, [table])).upstreamDatasets).toEqual(sortedUnique([table, ...upstreams]));
  });

  test.for<{ why: string; columns: string[]; labelled_pii: boolean[]; all_upstream_columns_of_last: string[] }>(
    showcase.column_paths,
  )('$why', async (path) => {
    const urn = addProbe(store, path.columns.slice(-1));
    const reached = (await trace(store, urn)).columns.columns.flatMap(({ spellings }) => spellings.map(columnUrn));
    expect(reached.sort()).toEqual(sortedUnique([...path.columns, ...path.all_upstream_columns_of_last]));

    // One finding, at the first label. A dbt column goes by the name of its sibling, which comes next.
    const first = path.labelled_pii.indexOf(true);
    const root = path.columns.slice(first).find((column) => !column.includes('dataPlatform:dbt'));
    expect(subjectsOf((await gate(store, urn)).findings, 'column')).toEqual([root]);
  });

  test('of the labels that look like PII, those count that name it or a kind of it', async () => {
    const names = await ask(store, (catalog) => {
      const find = labelFinder(catalog, piiClaimOf, { labels: [], ignoreLabels: [] });
      return Object.keys(showcase.pii_like_labels).flatMap((label) => find([label]) ?? []);
    });
    expect(names).toEqual(['PII_Data', 'PII', 'Email Address', 'Phone Number', 'First Name', 'Last Name']);
  });

  test('columns and tables carry the expected labels, wherever they are kept', async () => {
    const found = await ask(store, (catalog) => ({
      columns: [...schemas.keys()].flatMap((dataset) =>
        [...new ColumnLabels(catalog).inTable(dataset)].map(
          ([column, labels]) => [columnUrn({ dataset, column }), piiLike(labels)] as const,
        ),
      ),
      tables: [...schemas.keys()].map((urn) => [urn, piiLike(labelsIn(catalog, catalog.entity(urn).facts))] as const),
    }));
    const withAny = (entries: typeof found.tables) => Object.fromEntries(entries.filter(([, all]) => all.length > 0));
    expect(labelled).toHaveLength(showcase.pii_column_count);
    expect(withAny(found.columns)).toEqual(
      Object.fromEntries(labelled.map((each) => [columnUrn(each), sortedUnique(Object.values(each.places).flat())])),
    );
    expect(withAny(found.tables)).toEqual(showcase.pii_at_dataset_level);
  });

  test('every labelled column blocks a model that reads it, also where only its sibling has the label', async () => {
    for (const column of piiColumns) {
      const { findings } = await probe(store, [column]);
      expect(findings[0], column).toMatchObject({ rule: 'pii', kind: 'column', blocking: true });
    }
  });

  test('no other column is blamed, and a table only if it is labelled and its columns are not', async () => {
    const unexplained: string[] = showcase.datasets_with_pii_label_but_no_pii_column;
    for (const table of schemas.keys()) {
      const { findings, upstreamDatasets } = await probe(store, [table]);
      expect([...piiColumns], table).toEqual(expect.arrayContaining(subjectsOf(findings, 'column')));
      expect(unexplained, table).toEqual(expect.arrayContaining(subjectsOf(findings, 'table')));
      // Where a sibling or a copy has a labelled column, that one speaks for the table.
      if (unexplained.includes(table) && !upstreamDatasets.some((each) => each in showcase.pii_columns))
        expect(subjectsOf(findings, 'table'), table).toHaveLength(1);
      if (table in showcase.pii_at_dataset_level)
        expect(subjectsOf(findings, 'table', 'column'), table).not.toEqual([]);
    }
  });

  test('a column that lineage names and its schema lacks is a gap', async () => {
    const named = sortedUnique(
      aspects
        .flatMap(({ value }) => value.fineGrainedLineages ?? [])
        .flatMap(({ upstreams = [], downstreams = [] }): string[] => [...upstreams, ...downstreams]),
    );
    const missing = named.filter((urn) => {
      const { dataset, column } = parseColumnUrn(urn)!;
      return !schemas.get(dataset)?.includes(column);
    });
    expect(missing).toHaveLength(showcase.lineage_columns_missing_from_schema);
    expect(subjectsOf((await probe(store, named)).gaps, 'missing-column')).toEqual(missing);
  });

  test('owners come from the expected fallbacks, and a table with none is a finding', async () => {
    const sources = await ask(store, (catalog) => groupBy(schemas.keys(), (urn) => ownersOf(catalog, urn)?.source));
    const via = (...wanted: Parameters<typeof sources.get>[0][]) =>
      wanted.flatMap((source) => sources.get(source) ?? []).sort();
    expect(via('sibling', 'job', 'container', 'domain', undefined)).toEqual(showcase.datasets_without_owners);
    expect(via('sibling')).toEqual(showcase.of_those_owned_via_sibling);
    expect(via('container')).toEqual(showcase.of_those_owned_via_container);
    expect(via('domain')).toEqual(showcase.of_those_owned_via_domain);

    // A dbt model goes by the name of its table.
    const unowned = await ask(store, (catalog) =>
      via(undefined).filter((urn) => !urn.includes('dataPlatform:dbt') || siblingsOf(catalog, urn).length === 0),
    );
    expect(subjectsOf((await probe(store, [...schemas.keys()])).findings, 'no-owner')).toEqual(unowned);
  });
});
