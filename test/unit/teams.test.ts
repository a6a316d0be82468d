import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  type AspectRecord,
  PII,
  columnTagged,
  deprecated,
  lineage,
  owned,
  record,
  tagged,
  written,
} from '../../dev/harness/estate.ts';
import { FollowedPolicy } from '../../src/config/policy/follow.ts';
import { compilePolicy, loadPolicy } from '../../src/config/policy/load.ts';
import { CatalogReader } from '../../src/core/facts/catalog.ts';
import { slackChannelOf } from '../../src/core/facts/teams.ts';
import { checkModels } from '../../src/core/gate/check-models.ts';
import { isNoBetter } from '../../src/core/gate/report.ts';
import type { VerdictSummary } from '../../src/core/gate/summary.ts';
import { policyNotes } from '../../src/reports/digest.ts';
import { MAX_TEAMS, teamMetrics } from '../../src/server/team-metrics.ts';
import {
  DAY,
  NOW,
  catalogOf,
  churn,
  gate,
  healthy,
  mart,
  raw,
  scratchFile,
  scratchFolder,
  without,
} from '../support/gate.ts';
import { groupOf, ingested, v } from '../support/registry.ts';

const fraud = 'urn:li:corpGroup:fraud';
const opaque = 'urn:li:corpGroup:0b9a3c1e-52f4-4c4e-9f0a-7d1e2b3c4d5e';
const info = (urn: string, more: object) =>
  record(urn, 'corpGroupInfo', { admins: [], members: [], groups: [], ...more });
const stale = [...without(healthy(), mart, 'operation'), written(mart, NOW - 3 * DAY)];

function policyWith(central: object, teams: Record<string, string | object>) {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'teams'));
  for (const [name, file] of Object.entries(teams))
    scratchFile(name, typeof file === 'string' ? file : stringify(file), join(folder, 'teams'));
  return scratchFile('policy.yaml', stringify({ ...central, teams: 'teams' }), folder);
}

async function checkUnder(path: string, records: AspectRecord[]) {
  // As a worker gets it, through Redis.
  const { policy, hash } = await compilePolicy(JSON.parse(JSON.stringify((await loadPolicy(path)).document)));
  return checkModels({
    catalog: catalogOf(records),
    source: 'files',
    policy,
    policyHash: hash,
    names: [],
    all: true,
    now: NOW,
  });
}

test("a version's teams are its own and its registered model's, by their ids unless those are UUIDs", async () => {
  const records = [...ingested(1), owned(groupOf(), opaque), info(opaque, { displayName: 'Growth' })];
  const teams = async (...owners: string[]) =>
    (await gate([...records, owned(v(1), ...owners)], undefined, { urn: v(1) })).teams;
  expect([await teams('urn:li:corpuser:trainer'), await teams(fraud)]).toEqual([['Growth'], ['Growth', 'fraud']]);
});

test.for([
  ['#fraud-ml', '#fraud-ml'],
  [' Fraud_ML ', '#fraud_ml'],
  ['C012AB3CD', 'C012AB3CD'],
  ['COMPLIANCE', '#compliance'],
  ['https://example.slack.com/archives/C012AB3CD', 'C012AB3CD'],
  ['@someone', undefined],
  ['ask in #fraud', undefined],
  ['', undefined],
])('the Slack channel %j is %s', async ([slack, channel]) => {
  const reader = new CatalogReader(catalogOf([info(fraud, { slack })]));
  expect(await reader.settle(() => slackChannelOf(reader, fraud))).toBe(channel);
});

test("a team's file tightens a rule for its own models alone, and one that applies to none is reported", async () => {
  const tight = { rules: { freshness: { maxAge: '6h' } } };
  const path = policyWith(
    { rules: { freshness: { maxAge: '7d' } } },
    { 'Fraud.yml': tight, 'frod.yaml': tight, '.swap.yaml': '[', 'README.md': '[' },
  );
  const ofFraud = await checkUnder(path, [...stale, owned(churn, fraud)]);
  expect([ofFraud.verdict, (await checkUnder(path, stale)).verdict]).toEqual(['block', 'pass']);
  expect(policyNotes(ofFraud)).toEqual([expect.stringContaining('team frod applies to no model')]);
  expect(
    (await checkUnder(path, [...stale, owned(churn, opaque), info(opaque, { displayName: 'Fraud' })])).verdict,
  ).toBe('block');
});

test.for<[string, RegExp]>([
  ['rules:\n  pii: off', /fraud\.yaml:2: rules\.pii\.enabled: a team cannot switch this off/],
  [
    'rules:\n  pii: { severity: low }',
    /:2: rules\.pii\.severity: a team cannot lower column, which the central policy holds critical/,
  ],
  ['rules:\n  lineage: { required: false }', /required: a team cannot switch this off/],
  ['rules:\n  freshness: { maxAge: 2d }', /cannot raise the central limit of 1d/],
  [
    'rules:\n  freshness:\n    overrides: [{ match: "*", maxAge: never }]',
    /:3: .*overrides\.0\.maxAge: a team cannot lift a limit/,
  ],
  ['rules:\n  lineage: { sources: ["*"] }', /sources: only the central policy may set this/],
  ['rules:\n  pie: on', /did you mean pii/],
  ['rules:\n  pii: { severity: hgih }', /did you mean high/],
  ...['waivers', 'breakGlass', 'scope', 'models', 'aliases', 'extends', 'failOn', 'approvals', 'customRules'].map(
    (key): [string, RegExp] => [`${key}: []`, /:1: \w+: a team's file holds only rules/],
  ),
])("a team's file with %j is refused", async ([text, message]) => {
  await expect(
    loadPolicy(policyWith({ rules: { freshness: { maxAge: '1d' } } }, { 'fraud.yaml': text })),
  ).rejects.toThrow(message);
});

test("no team's file that is accepted takes away a block, whatever the central overrides", async () => {
  const severity = fc.constantFrom('low', 'medium', 'high', 'critical');
  const settings = fc.record({ severity, required: fc.boolean() }, { requiredKeys: [] });
  const limited = fc.tuple(settings, fc.constantFrom('1h', '1d', '7d')).map(([each, maxAge]) => ({ ...each, maxAge }));
  const rule = (own: fc.Arbitrary<object>) =>
    fc
      .tuple(own, own, fc.constantFrom({ model: '*' }, { match: { tag: 'hot' } }))
      .map(([base, override, selector]) => ({ ...base, overrides: [{ ...selector, ...override }] }));
  const sections = { freshness: rule(limited), deprecation: rule(settings), pii: rule(settings) };
  const rules = fc.record(sections, { requiredKeys: [] });
  const oneRule = fc.oneof(...Object.entries(sections).map(([id, section]) => fc.record({ [id]: section })));
  const faults = fc.subarray([
    deprecated(mart),
    columnTagged(raw, 'amount', PII),
    lineage(mart, [raw]),
    tagged(mart, 'urn:li:tag:hot'),
  ]);
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(rules, oneRule, faults, async (central, own, more) => {
      const records = [...stale, owned(churn, fraud), ...more];
      const tightened = await checkUnder(
        policyWith({ rules: central }, { 'fraud.yaml': { rules: own } }),
        records,
      ).catch((error: Error) => {
        expect(error.message).toContain('a team cannot');
      });
      if (!tightened) return;
      accepted++;
      const [[before], [after]] = [
        (await checkUnder(policyWith({ rules: central }, {}), records)).models,
        tightened.models,
      ];
      expect(isNoBetter(after!.verdict, before!.verdict)).toBe(true);
      const blocking = ({ findings }: NonNullable<typeof before>) =>
        findings.filter((each) => each.blocking).map((each) => `${each.rule} ${each.subject}`);
      expect(blocking(after!)).toEqual(expect.arrayContaining(blocking(before!)));
    }),
    { seed: 7, numRuns: 250 },
  );
  expect(accepted).toBeGreaterThan(10);
});

test('a file that is added to the folder is taken up, and a bad one leaves the policy in force', async () => {
  const path = policyWith({}, {});
  const followed = await FollowedPolicy.open((onFile) => loadPolicy(path, '.', onFile));
  const teamsAfter = async (name: string, text: string) => {
    scratchFile(name, text, join(path, '../teams'));
    await expect
      .poll(
        async () => (
          await followed.poll(),
          followed.problem ?? followed.current.policy.teams.some((team) => name.startsWith(team.name))
        ),
      )
      .toBeTruthy();
    return followed.current.policy.teams.map((team) => team.name);
  };
  expect([
    await teamsAfter('a.yaml', 'rules: { model-card: on }'),
    await teamsAfter('b.yaml', 'rules: { pii: off }'),
  ]).toEqual([['a'], ['a']]);
});

test('however many teams there are, the metrics name the largest and lose no model', async () => {
  const summary = (teams?: string[]): VerdictSummary => ({
    verdict: 'block',
    serving: true,
    teams,
    coverage: 'partial',
    wasConclusive: true,
  });
  const text = await teamMetrics([
    ...Array.from({ length: 500 }, (_, i) => summary([`t${i}`])),
    summary(['t499']),
    summary(),
  ]);
  const counts = Object.fromEntries(
    [...text.matchAll(/verdicts\{team="(\w+)",serving="true",verdict="block"\} (\d+)/g)].map(([, team, count]) => [
      team,
      +count!,
    ]),
  );
  expect(counts).toMatchObject({ t499: 2, none: 1, other: 500 - MAX_TEAMS });
  expect(Object.keys(counts)).toHaveLength(MAX_TEAMS + 2);
});
