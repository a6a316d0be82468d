import { describe, expect, test } from 'vitest';
import {
  column,
  columnLineage,
  dataJob,
  dataset,
  feature,
  job,
  lineage,
  mlFeature,
  model,
  owned,
  record,
  table,
  tagged,
} from '../../../dev/harness/estate.ts';
import { type Case, NOW, churn, evaluate, gate, labelled, mart, raw, remarksOf } from '../../support/gate.ts';

const [staging, labels] = [dataset('staging'), dataset('labels')];
const label = column(labels, 'churned');
const [spend, visits, amount] = [column(mart, 'spend'), column(mart, 'visits'), column(raw, 'amount')];
const staged = column(staging, 'churned');
const reading = (...inputs: string[]) => model(churn, inputs, labelled(label));
const martFrom = (from: string[], sources: Record<string, string[]>) =>
  lineage(mart, [raw, ...from], { spend: [amount], visits: [], ...sources });
const marked = (transformOperation: string, source: string) =>
  record(labels, 'upstreamLineage', {
    ...lineage(labels, [staging]).value,
    fineGrainedLineages: columnLineage(labels, { churned: [source] }).map((each) => ({ ...each, transformOperation })),
  });

/** The label is a copy of a staging column, and the inputs come from elsewhere. */
const base = [
  ...table(raw, ['amount'], NOW),
  ...table(staging, ['churned', 'left'], NOW),
  ...table(labels, ['churned'], NOW),
  ...table(mart, ['spend', 'visits', 'churned'], NOW),
  lineage(labels, [staging], { churned: [staged] }),
  martFrom([], {}),
  ...reading(spend, visits),
];
const holds = async ([, records, expected]: Case) => expect(await remarksOf('leakage', records)).toEqual(expected);

describe('a column that the label is a copy of', () => {
  const left = column(staging, 'left');
  const fromStaged = [...base, martFrom([staging], { spend: [staged] })];
  const fromLeft = [...base, martFrom([staging], { spend: [left] })];
  const DIRECT = ['critical direct snowflake:staging#churned'];
  const SHARED = ['medium shared-ancestor snowflake:staging#churned'];
  test.for<Case>([
    ['it has the same name', fromStaged, DIRECT],
    ['it is an input', [...base, ...reading(staged)], DIRECT],
    [
      'lineage spells it in another case',
      [...fromStaged, lineage(labels, [staging], { CHURNED: [column(staging, 'Churned')] })],
      DIRECT,
    ],
    ['the whole table is a copy', [...fromStaged, lineage(labels, [staging], {}, 'COPY')], DIRECT],
    [
      'it is only cast',
      [...fromStaged, marked('SQL: CAST("s"."churned" AS DECIMAL(1, 0)) AS "churned"', staged)],
      DIRECT,
    ],
    [
      'the SQL parser marks a renamed copy',
      [...fromLeft, marked('COPY: "s"."left" AS "churned"', left)],
      ['critical direct snowflake:staging#left'],
    ],
    [
      'OpenLineage marks one',
      [...fromLeft, marked('DIRECT:IDENTITY', left)],
      ['critical direct snowflake:staging#left'],
    ],
    [
      'the input descends from the label too',
      [...base, martFrom([labels], { spend: [label] })],
      ['critical direct snowflake:labels#churned'],
    ],
    [
      'it has another name and no mark',
      [...fromLeft, lineage(labels, [staging], { churned: [left] })],
      ['medium shared-ancestor snowflake:staging#left'],
    ],
    ['the label has a second source', [...fromStaged, lineage(labels, [staging], { churned: [staged, left] })], SHARED],
    [
      'the label is its next value',
      [...fromStaged, marked('SQL: LEAD("s"."churned") OVER (ORDER BY "s"."day")', staged)],
      SHARED,
    ],
  ])('when %s', holds);
});

describe("a table that reads the label's", () => {
  const JOIN = ['medium label-join snowflake:mart'];
  const other = dataset('report');
  const builds = (more: object[]) => [
    record(mart, 'upstreamLineage', { upstreams: [] }),
    job(dataJob('build'), [raw, labels], [mart, other], {
      fineGrainedLineages: [...columnLineage(mart, { spend: [amount], visits: [] }), ...more],
    }),
  ];
  test.for<Case>([
    ['it takes no column', [...base, martFrom([labels], {})], JOIN],
    ["it reads the label's staging table", [...base, martFrom([staging], {})], JOIN],
    ['its job does', [...base, ...builds([])], JOIN],
    ['its job reads it for another table', [...base, ...builds(columnLineage(other, { rate: [label] }))], []],
    ['it takes the label, as a training table does', [...base, martFrom([labels], { churned: [label] })], []],
    ['it is not on the way to an input', [...base, martFrom([labels], {}), ...reading(amount)], []],
    ['it has no column lineage', [...base, lineage(mart, [raw, labels])], ['gap no-column-lineage snowflake:mart']],
  ])('when %s', holds);
});

describe('whom a leak is put to', () => {
  const [features, modellers] = ['urn:li:corpGroup:features', 'urn:li:corpGroup:modellers'];
  const people = [owned(mart, features), owned(churn, modellers)];
  const edited = [...base, martFrom([labels], { spend: [amount, label], visits: [label] }), ...people];

  test('a finding has every input and every edge, with their owners and those of the model', async () => {
    expect((await gate(edited)).findings).toMatchObject([
      {
        subject: label,
        inputs: [spend, visits],
        edges: [spend, visits].map((to) => ({ from: label, to, owners: { urns: [features] } })),
        modelOwners: { urns: [modellers] },
        fix: expect.stringMatching(
          /^Revert the changes that derive snowflake:mart#spend from snowflake:labels#churned, and snowflake:mart#visits from /,
        ),
      },
    ]);
  });

  test.for<[string, typeof base]>([
    ['the label', edited],
    ['a forbidden column', [...base, tagged(amount, 'urn:li:tag:post_outcome'), ...people]],
  ])(
    "for %s, the tag and the incident go on the edited table, and the incident to that table's owner",
    async ([, records]) => {
      expect((await evaluate(records)).plan?.claims).toMatchObject([
        { type: 'tag', asset: mart },
        { type: 'incident', asset: mart, finding: { owners: { urns: [features] } } },
      ]);
    },
  );

  test('carrying the label into a training table is not the edge that is wrong', async () => {
    const carried = column(mart, 'churned');
    const { findings } = await gate([...base, martFrom([labels], { churned: [label], spend: [carried] })]);
    expect(findings[0]?.edges).toMatchObject([{ from: carried, to: spend }]);
  });

  test("a model that reads its own label is at fault, and nobody's table is", async () => {
    const { report, plan } = await evaluate([...base, ...reading(spend, label)]);
    expect(report?.findings).toMatchObject([
      { edges: [{ from: label, to: churn }], fix: expect.stringMatching(/^Remove snowflake:labels#churned from /) },
    ]);
    expect(plan?.claims).toEqual([]);
  });
});

test('with no schema anywhere, lineage ties a feature to its column, and a column entity marks the source', async () => {
  const [offer, coupon] = [mlFeature('offer'), column(raw, 'coupon')];
  const records = [
    lineage(mart, [raw], { offer: [coupon] }),
    tagged(coupon, 'urn:li:tag:post_outcome'),
    ...feature(offer, [mart]),
    ...model(churn, undefined, { mlFeatures: [offer] }),
  ];
  expect(await remarksOf('leakage', records)).toContain('critical forbidden snowflake:raw#coupon');
});
