import { expect, test } from 'vitest';
import {
  PII,
  column,
  columnTagged,
  dataset,
  deployment,
  incident,
  lineage,
  mlModel,
  model,
  owned,
  record,
  schema,
  table,
} from '../../dev/harness/estate.ts';
import { stateOf } from '../../dev/harness/stored.ts';
import { addressOf } from '../../src/reports/page-addresses.ts';
import { noteCoverage } from '../../src/store/coverage-trend.ts';
import { accessibilityProblems, shown } from '../support/browser.ts';
import { churn, mart, raw, waiver } from '../support/gate.ts';
import { amountIsClean, amountIsPii, base } from '../support/live-estate.ts';
import { PHONE, pageOpener } from '../support/page.ts';
import { groupOf, v } from '../support/registry.ts';
import { change, headlines, watching } from '../support/stage.ts';

const open = pageOpener();
const TOKEN = 'a-token-for-the-page-0123';
const quietly = { config: { writeBack: { mode: 'off' } } };
const [ghost, spender, spend] = [dataset('ghost'), mlModel('spender'), column(mart, 'spend')];

test('a gap ends on the page as it does in Slack, and one that hides a finding is named and linked', async () => {
  const stage = await watching([...base(), amountIsPii, ...model(spender, [column(mart, 'contact')])], quietly);
  await change(stage, ...model(spender, [column(ghost, 'x')]));
  const alert = JSON.stringify(stage.slack.posts.find(({ text }) => text.startsWith('Could not check'))?.blocks);
  expect(alert).toContain('ghost');
  const page = await open(stage, addressOf('gap', { subject: ghost, only: 'required' }));
  await shown(page).toContain('1 cannot pass without it');

  // It comes with no owner and no write, which are new gaps, but not required ones.
  await change(stage, schema(ghost, ['x']));
  expect(headlines(stage).at(-1)).toMatch(/^Resolved/);
  await shown(page, '.cause-ending').toMatch(/^ ?resolved for 1 model/);

  await change(stage, lineage(mart, [], {}));
  await page.goto(new URL(addressOf('cause', { rule: 'pii', subject: column(raw, 'amount') }), page.url()).href);
  await shown(page, '.cause-ending').toMatch(
    /no longer checkable.*In the way: a gap at snowflake:mart\. .*now has no upstream/,
  );
  await page.getByRole('link', { name: /a gap at/ }).click();
  await shown(page).toMatch(/could not check.*snowflake:mart.*What is missing/);
});

test('a waived rule is not under "pass", a short name finds its cause, and an owner that did not load is not absent', async () => {
  const policy = { waivers: [waiver({ rule: 'pii' }), waiver({ rule: 'freshness', model: { urn: [spender] } })] };
  const other = mlModel('other');
  const stage = await watching(
    [
      ...base(),
      amountIsPii,
      schema(ghost, ['x']),
      ...model(spender, [column(ghost, 'x')]),
      ...model(other, [spend, dataset('lost')]),
    ],
    { ...quietly, policy },
  );
  const page = await open(stage, addressOf('model', { urn: churn }));
  const standings = async () => {
    const [words, rules] = await Promise.all(
      ['dt', 'dd'].map((tag) => page.locator(`.model-rules ${tag}`).allInnerTexts()),
    );
    return Object.fromEntries(words!.map((word, i) => [word.trim(), rules![i]]));
  };
  const go = (address: string) => page.goto(new URL(address, page.url()).href);
  await expect.poll(standings).toMatchObject({ waived: 'pii', pass: expect.not.stringContaining('pii') });
  await go(addressOf('model', { urn: spender }));
  await expect.poll(standings).toMatchObject({ 'not checked, waived': 'freshness' });

  for (const address of [
    addressOf('cause', { rule: 'pii', subject: 'snowflake:raw#amount' }),
    '?subject=snowflake:raw#amount&view=cause&rule=pii',
  ]) {
    await go(address);
    await shown(page).toMatch(/pii at snowflake:raw#amount.*waived for 2 models/);
  }
  await go(addressOf('cause', { rule: 'pii', subject: 'snowflake:raw#amont' }));
  await shown(page).toMatch(/This cause was not found.*did you mean.*raw#amount/);

  await page.route(/\/lineage$/, (route) => route.fulfill({ status: 502, json: { error: 'DataHub is down.' } }));
  await go(addressOf('model', { urn: spender }));
  await shown(page, '.headline').toContain('Ask The owner could not be loaded');
});

test('the timeline says who waived and revoked, and why, and the verdict keeps its date', async () => {
  const stage = await watching(
    [...base(), amountIsPii, record(raw, 'deprecation', { deprecated: true, note: '', actor: 'urn:li:corpuser:x' })],
    {
      ...quietly,
      variables: { REGATE_API_TOKEN: TOKEN },
    },
  );
  const url = `${stage.watchers[0]!.url}/api/v1`;
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  const ask = async (path: string, body?: object) =>
    (await fetch(url + path, { headers, method: body ? 'POST' : 'GET', body: body && JSON.stringify(body) })).json();
  const { verdictSince } = await ask('/models/churn');
  const grant = (expires: string) =>
    ask('/waivers', { models: [churn], rule: 'pii', by: 'ana', reason: 'Hashed', expires });
  const diffs = (count: number) => expect.poll(() => stage.diffs.length).toBe(count);

  const { waivers } = await grant('30d');
  await diffs(2);
  const phone = await open(stage, '', {
    ...PHONE,
    extraHTTPHeaders: { authorization: headers.authorization },
  });
  await phone.getByRole('row', { name: 'mlflow:churn' }).getByText('1 waived').waitFor({ state: 'visible' });
  await ask(`/waivers/${waivers[0].id}/revoke`, { by: 'ben', reason: 'Not hashed after all' });
  await diffs(3);
  const { overrides } = await ask('/overrides', { models: [churn], by: 'ana', reason: 'Launch', expires: '1h' });
  expect(overrides).toHaveLength(1);

  const now = await ask('/models/churn');
  expect(now).toMatchObject({ verdictSince, changedAt: stage.diffs[2]!.time });
  expect(verdictSince).toBe(stage.diffs[0]!.time);

  const page = await open(stage, '', { extraHTTPHeaders: { authorization: headers.authorization } });
  await shown(page, 'tbody').toMatch(/block mlflow:churn overridden/);
  await page.getByRole('link', { name: 'mlflow:churn' }).click();
  await shown(page, '.timeline').toMatch(
    /ben revoked the waiver by ana: Not hashed after all Open again: \w+ pii.*Waived by ana until \S+ .*: Hashed Waived: /,
  );

  await page.getByRole('link', { name: 'Waivers' }).click();
  await shown(page).toMatch(/in force override of mlflow:churn/);
  await change(stage, incident('outage', [mart]));
  await shown(page).toMatch(/does not count: something new holds the model up override of mlflow:churn/);
});

test('the fleet lists registered models, and its counts follow the filters', async () => {
  const [growth, endpoint] = ['urn:li:corpGroup:growth', deployment('ranker-prod')];
  const groups = [groupOf('ranker')];
  const emea = (parent: string) => [
    record(`urn:li:domain:${parent}`, 'domainProperties', { name: parent }),
    record(`urn:li:domain:${parent}-emea`, 'domainProperties', {
      name: 'EMEA',
      parentDomain: `urn:li:domain:${parent}`,
    }),
  ];
  const stage = await watching(
    [
      ...base(),
      amountIsPii,
      record(groupOf('ranker'), 'mlModelGroupProperties', {}),
      ...model(v(1, 'ranker'), [column(mart, 'contact')], { groups, deployments: [endpoint] }),
      record(endpoint, 'mlModelDeploymentProperties', { status: 'IN_SERVICE' }),
      ...model(v(2, 'ranker'), [spend], { groups }),
      ...model(spender, [spend]),
      owned(spender, growth),
      ...emea('Sales'),
      ...emea('Risk'),
      record(churn, 'domains', { domains: ['urn:li:domain:Sales-emea'] }),
      record(spender, 'domains', { domains: ['urn:li:domain:Risk-emea'] }),
    ],
    quietly,
  );
  const page = await open(stage);
  await shown(page, 'tr:has-text("ranker")').toMatch(/mlflow:ranker v1 serving 1 other version, 1 block/);
  await page.getByText('1 other version').click();
  await shown(page, '.versions ul').toMatch(/^ ?block v2/);
  expect(await page.getByLabel('Filter by domain').locator('option').allInnerTexts()).toEqual(
    expect.arrayContaining(['Risk › EMEA (1)', 'Sales › EMEA (1)']),
  );
  expect(await accessibilityProblems(page)).toEqual([]);

  await page.getByRole('button', { name: /^ ?block/ }).click();
  await shown(page, '.counts').toMatch(/^ ?block 3 /);
  await shown(page, '.pager').toBe('3 models');
  await page.getByLabel('Filter by owner').selectOption(growth);
  await shown(page, '.counts').toMatch(/^ ?block 1 .* pass 0 /);
  await shown(page, '.pager').toBe('1 model');

  await page.goto(new URL('?verdict=blocked', page.url()).href);
  await shown(page, '[role=alert]').toBe(
    'This address has a mistake "blocked" is not something that "verdict" can be. Leave it out',
  );
  await page.getByRole('link', { name: 'Leave it out' }).click();
  await shown(page, '.pager').toBe('3 models');
});

test('coverage has one row for a missing table, true counts, and the share at column level with its trend and next step', async () => {
  const unmapped = dataset('unmapped');
  const stage = await watching(
    [
      ...base(),
      amountIsPii,
      ...model(spender, [spend, column(ghost, 'x')]),
      ...model(mlModel('waiting'), [column(ghost, 'x')]),
      ...table(unmapped, ['y']),
      lineage(unmapped, [raw]),
      columnTagged(raw, 'amount', PII),
      ...model(mlModel('coarse'), [column(unmapped, 'y')]),
    ],
    quietly,
  );
  const page = await open(stage, addressOf('coverage'));
  await shown(page, 'tr:has-text("ghost")').toMatch(
    /^1 and 1 blocked never-ingested at snowflake:ghost Ingest it((?!ghost).)*$/,
  );
  await shown(page, '.column-level').toMatch(
    /25% 1 of 4 versions that may be serving.*Next step never-ingested at snowflake:ghost.*up to 2 more versions to column level, or 75% in all/,
  );

  await noteCoverage(await stateOf(stage.installation));
  await change(stage, ...table(ghost, ['x']), amountIsClean);
  await shown(page, '.column-level').toMatch(
    /75% 3 of 4.*Up from 25%.*Next step no-column-lineage at snowflake:unmapped/,
  );
  expect(await accessibilityProblems(page)).toEqual([]);
  const trend = async () =>
    (await (await page.request.get(new URL('api/v1/coverage', page.url()).href)).json()).columnLevel.trend;
  await expect.poll(async () => (await trend()).at(-1)).toMatchObject({ serving: 4, checked: 3 });
});
