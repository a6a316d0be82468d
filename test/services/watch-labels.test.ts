import { expect, test } from 'vitest';
import { PII, column, piiDefined, record, schema, tagged } from '../../dev/harness/estate.ts';
import type { Stage } from '../../dev/harness/stage.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { regate } from '../support/cli.ts';
import { churn, raw, without } from '../support/gate.ts';
import { base } from '../support/live-estate.ts';
import { change, expectSilence, openStage, reportOf, watching } from '../support/stage.ts';

const piiIn = ({ findings, gaps }: ModelReport) =>
  [...findings, ...gaps].filter(({ rule }) => rule === 'pii').map(({ kind }) => kind);

async function expectBoth(stage: Stage, kinds: string[]) {
  await stage.hub.indexed();
  const { stdout } = await regate(['check', '--all', '--format', 'json'], { DATAHUB_GMS_URL: stage.hub.url });
  const [checked] = (JSON.parse(stdout) as { models: ModelReport[] }).models;
  expect({ watcher: piiIn(await reportOf(stage, churn)), check: piiIn(checked!) }).toEqual({
    watcher: kinds,
    check: kinds,
  });
}

test("a catalog's first and last label about personal data are noticed, though no model reads them", async () => {
  const [keyOnly, term] = ['urn:li:tag:dbt:pii', 'urn:li:glossaryTerm:7f3a'];
  const stage = await watching([...without(base(), PII), schema(raw, ['amount'])]);
  await expectBoth(stage, ['no-classification']);
  await change(stage, record(keyOnly, 'status', { removed: false }));
  await expectBoth(stage, []);
  await expectSilence(stage, () =>
    stage.hub.upsertAll([record(term, 'glossaryTermInfo', { name: 'PII', definition: '', termSource: 'INTERNAL' })]),
  );
  await expectSilence(stage, () => stage.hub.hardDelete(keyOnly));
  await change(stage, record(term, 'glossaryTermInfo', { name: 'Revenue', definition: '', termSource: 'INTERNAL' }));
  await expectBoth(stage, ['no-classification']);
  await change(stage, piiDefined);
  await expectBoth(stage, []);
});

test('a label under an old path counts, however many schemas ago the paths changed', async () => {
  const v2 = '[version=2.0].[type=string].amount';
  const stage = await openStage([
    ...without(base(), raw, 'schemaMetadata'),
    schema(raw, [v2]),
    tagged(column(raw, v2), PII),
  ]);
  await stage.hub.upsertAll([schema(raw, ['amount']), schema(raw, ['amount', 'more'])]);
  await stage.watch();
  await stage.quiet();
  await expectBoth(stage, ['column']);
  await change(stage, schema(raw, ['AMOUNT']));
  await expectBoth(stage, ['column']);
  await change(stage, tagged(column(raw, v2)));
  await expectBoth(stage, []);
});

test('a label on a column of a table with no schema comes and goes', async () => {
  const amount = column(raw, 'amount');
  const stage = await watching([...without(base(), raw, 'schemaMetadata'), tagged(amount, PII)]);
  await expectBoth(stage, ['column', 'no-schema']);
  await change(stage, tagged(amount));
  await expectBoth(stage, ['no-schema']);
  await change(stage, tagged(amount, PII));
  await expectBoth(stage, ['column', 'no-schema']);
  await stage.hub.hardDelete(amount);
  await stage.quiet();
  await expectBoth(stage, ['no-schema']);
});
