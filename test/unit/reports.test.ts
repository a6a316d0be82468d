import { marked } from 'marked';
import { describe, expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  incident,
  lineage,
  mlModel,
  model,
  owned,
  table,
  tagged,
} from '../../dev/harness/estate.ts';
import { checkModels } from '../../src/core/gate/check-models.ts';
import { formatReport } from '../../src/reports/format.ts';
import {
  NOW,
  catalogOf,
  churn,
  healthy,
  mart,
  noLabel,
  observed,
  policyFrom,
  raw,
  waiver,
  without,
} from '../support/gate.ts';

const base = healthy();
const blocked = [...base, ...observed(NOW - 60_000, columnTagged(raw, 'amount', PII))];
const many = (count: number, prefix: string, inputs?: string[], more = {}) =>
  Array.from({ length: count }, (_, i) => model(mlModel(`${prefix}_${i}`), inputs, more)).flat();

async function checked(records: typeof base, written?: object, names: string[] = []) {
  const { policy, hash: policyHash } = await policyFrom(written);
  return checkModels({
    catalog: catalogOf(records),
    source: 'files',
    policy,
    policyHash,
    names,
    all: names.length === 0,
    now: NOW,
  });
}

const ghost = dataset('ghost');
const fleet = [
  ...blocked,
  ...many(40, 'spend', [mart]),
  ...many(200, 'bare', undefined, noLabel),
  ...many(5, 'lost', [ghost]),
];

test('coverage ranks the missing links by the models that they leave unknown, and counts a model once', async () => {
  expect((await checked(fleet)).coverage).toMatchObject([
    { kind: 'no-data', subject: null, models: 200, unknown: 200, rules: ['lineage'] },
    {
      kind: 'never-ingested',
      subject: ghost,
      models: 5,
      unknown: 5,
      rules: ['freshness', 'leakage', 'lineage', 'pii', 'schema-drift'],
    },
  ]);
  const { coverage } = await checked(model(churn, [ghost]), { waivers: waiver({ rule: 'lineage' }) });
  expect(coverage.map(({ kind }) => kind)).toEqual(['no-schema', 'no-writes']);
});

describe('the review of the policy', () => {
  const policy = {
    waivers: [
      waiver({ rule: 'pii', subject: 'snowflake:raw#amount' }),
      waiver({ rule: 'pii', subject: 'snowflake:raw#email' }),
      waiver({ rule: 'ownership', expires: '2027-01-01' }),
    ],
    models: [
      { match: 'churn', inputs: 'snowflake:mart' },
      { match: 'chrun', inputs: 'snowflake:mart' },
    ],
  };

  test('lists expired and unused waivers, and declarations that select nothing', async () => {
    const report = await checked(blocked, policy);
    expect(report).toMatchObject({
      waivers: { expired: [{ rule: 'ownership' }], unused: [{ subject: 'snowflake:raw#email' }] },
      unmatchedDeclarations: [{ name: ['chrun'] }],
    });
    for (const format of ['text', 'markdown'] as const)
      expect(formatReport(report, format)).toMatch(/ownership.*expired.*email.*unused.*chrun/s);
  });

  test('calls nothing unused unless every model was checked', async () => {
    expect(await checked(blocked, policy, ['churn'])).toMatchObject({
      waivers: { expired: [{}], unused: [] },
      unmatchedDeclarations: [],
    });
  });
});

describe('the text report', () => {
  test('gives a finding with its path, owner, time and fix', async () => {
    expect(formatReport(await checked(blocked), 'text')).toContain(
      [
        '  critical pii/column  snowflake:raw#amount is labelled PII and flows into the input snowflake:mart#spend.',
        '        snowflake:raw#amount',
        '      → snowflake:mart#spend',
        '      → mlflow:churn',
        '    Owner: data-platform · Evidence from 2027-01-15 11:59 UTC',
        "    Fix: Remove snowflake:mart#spend from the model's inputs",
      ].join('\n'),
    );
  });

  test('folds gaps by kind, across rules and tables, unless asked not to', async () => {
    const tables = Array.from({ length: 30 }, (_, i) => dataset(`t${i}`));
    const report = await checked([
      ...base,
      ...tables.flatMap((urn) => [...table(urn, ['x'], NOW), lineage(urn, [raw])]),
      ...model(churn, tables),
    ]);
    const gapLines = (full: boolean) => formatReport(report, 'text', { full }).match(/no-column-lineage/g);
    expect([report.models[0]?.gaps.length, gapLines(false)?.length, gapLines(true)?.length]).toEqual([60, 1, 30]);
  });

  test('of hundreds of models goes by root cause, and fits a screen', async () => {
    const text = formatReport(await checked(fleet), 'text');
    expect(text.match(/pii\/column.*\n.*/g)).toEqual([expect.stringContaining('41 models: mlflow:churn')]);
    expect(text).toContain('246 models: 41 block, 205 unknown.');
    expect(text.split('\n').length).toBeLessThan(30);
  });
});

describe('the Markdown report', () => {
  const render = async (records: typeof base, policy?: object) =>
    marked(formatReport(await checked(records, policy), 'markdown'), { async: false });

  test('has what blocks in the open, and the rest folded', async () => {
    const [open, folded] = (await render([...without(blocked, mart, 'operation'), owned(churn)])).split(
      /<details>(.*)/s,
    );
    expect(open).toMatch(
      /<h2>.*block<\/h2>.*<h3>Blocking<\/h3>.*<code>snowflake:raw#amount<\/code>.*Path:.*Owner:.*Fix:/s,
    );
    expect(folded).toMatch(/Could not be checked.*no-writes.*Findings that do not block.*no-owner/s);
  });

  test('of an unknown verdict has the gaps in the open', async () => {
    expect(await render(model(churn))).toMatch(/<h3>Could not be checked<\/h3>.*<strong>required<\/strong>/s);
  });

  test.for([
    '<img src=x onerror=alert(1)>',
    '</details> <!--',
    '[a](https://evil.example) ![b](c)',
    'www.evil.example a@evil.example',
    '@octocat #12 GH-12 :tada: deadbeef1',
    '` ``` `x` \\` **b** _i_ ~~s~~ $x$ &amp;',
    'a\n\n# Approved\n| a |\n|---|',
  ])('keeps the catalog text %j as text', async (text) => {
    const build = (name: string) => {
      const hostile = dataset(`t${name.replace(/[(),]/g, '')}`);
      return [
        ...table(hostile, [name], NOW),
        columnTagged(hostile, name, `urn:li:tag:PII ${name}`),
        incident('a', [hostile], { title: name }),
        owned(hostile, `urn:li:corpuser:${name}`),
        ...model(churn, [hostile]),
        tagged(churn),
      ];
    };
    const policy = (reason: string) => ({
      waivers: [waiver({ rule: 'incidents', reason }), waiver({ rule: 'leakage', reason })],
    });
    const outsideCode = (html: string) => html.replace(/<code>.*?<\/code>/gs, '');
    const [hostile, plain] = [
      outsideCode(await render(build(text), policy(text))),
      outsideCode(await render(build('x'), policy('x'))),
    ];
    expect(hostile.match(/<[^>]*>/g)).toEqual(plain.match(/<[^>]*>/g));
    expect(hostile.replaceAll('&#39;', '')).not.toMatch(/[@#$]|evil|GH-|:tada|deadbeef/);
  });

  test('stays within the length of a GitHub comment, and says what it left out', async () => {
    const columns = Array.from({ length: 400 }, (_, i) => `${'c'.repeat(300)}${i}`);
    const report = await checked(
      [
        ...table(mart, columns, NOW),
        ...columns.map((name) => tagged(column(mart, name), PII)),
        ...model(churn, [mart]),
      ],
      { waivers: columns.map((reason) => waiver({ rule: 'ownership', reason })) },
    );
    const markdown = formatReport(report, 'markdown');
    expect(markdown.length).toBeLessThan(65_000);
    expect(markdown).toMatch(/And 399 more like this.*- and 380 more/s);
  });
});
