import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { type AspectRecord, column, dataset, lineage, mlModel, model, table } from '../../dev/harness/estate.ts';
import { loadPolicy } from '../../src/config/policy/load.ts';
import type { Entity } from '../../src/core/facts/entity.ts';
import { evaluateModel } from '../../src/core/gate/evaluate.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { AspectLog } from '../../src/datahub/files/metadata-files.ts';

export const NOW = Date.parse('2027-01-15T12:00:00Z');
export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export const raw = dataset('raw');
export const mart = dataset('mart');
export const churn = mlModel('churn');

/** `churn` reads `mart.spend`, which comes from `raw.amount`. It passes; `email` is there, unused and cleared. */
export function healthy(now = NOW) {
  return [
    ...table(raw, ['amount', { fieldPath: 'email', globalTags: { tags: [{ tag: 'urn:li:tag:non-pii' }] } }], now),
    ...table(mart, ['spend', 'contact'], now),
    lineage(mart, [raw], { spend: [column(raw, 'amount')], contact: [column(raw, 'email')] }),
    ...model(churn, [column(mart, 'spend')]),
  ];
}

export const noLabel = { customProperties: { 'regate.label': undefined } };
export const labelled = (label: string) => ({ customProperties: { 'regate.label': label } });

export function without(records: AspectRecord[], urn: string, ...aspects: string[]) {
  return records.filter((each) => each.urn !== urn || (aspects.length > 0 && !aspects.includes(each.aspect)));
}

/** As if an ingestion had seen them at that time. */
export const observed = (lastObserved: number, ...records: AspectRecord[]) =>
  records.map((each) => ({ ...each, lastObserved }));

export function asProposals(records: (AspectRecord & { lastObserved?: number })[]) {
  return records.map(({ urn, aspect, value, lastObserved }) => ({
    entityType: urn.split(':')[2],
    entityUrn: urn,
    changeType: 'UPSERT',
    aspectName: aspect,
    aspect: { json: value },
    ...(lastObserved !== undefined && { systemMetadata: { lastObserved } }),
  }));
}

export function catalogOf(records: AspectRecord[], now = NOW) {
  const log = new AspectLog({ prefix: 'regate', now });
  for (const proposal of asProposals(records)) log.apply(proposal);
  return log.toFacts();
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'regate-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(name: string, content: string | Buffer, folder = scratchFolder()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const policies = new Map([['', await loadPolicy()]]);

/** Loading costs several times as much as judging, so a policy is kept, unless files of its own may have changed. */
export async function policyFrom(written?: object) {
  const text = written ? stringify(written) : '';
  const loaded = policies.get(text) ?? (await loadPolicy(scratchFile('policy.yaml', text)));
  if (!/customRules|extends/.test(text)) policies.set(text, loaded);
  return loaded;
}

/** What metadata files cannot say of an entity, such as that it once had upstreams, by URN. */
type Extras = Record<string, Partial<Entity>>;

export async function evaluate(
  records: AspectRecord[],
  policy?: object,
  { urn = churn, now = NOW, dataAsOf = now, extras = {} as Extras } = {},
) {
  const catalog = catalogOf(records, now);
  const load = async (urns: readonly string[]) =>
    (await catalog.load(urns)).map((entity) => ({ ...entity, ...extras[entity.urn] }));
  return evaluateModel({ load, baselines: catalog.baselines }, urn, {
    policy: (await policyFrom(policy)).policy,
    clock: { now, dataAsOf },
  });
}

export async function gate(...args: Parameters<typeof evaluate>) {
  return (await evaluate(...args)).report!;
}

/** One rule's answer, short enough for a table of cases. A missing link that leaves it unknown counts as its gap. */
export async function remarksOf(rule: string, records: AspectRecord[], policy?: object) {
  const { findings, gaps, rules } = await gate(records, policy);
  const isLeftUnknown = rules[rule] === 'unknown' && !gaps.some((each) => each.rule === rule);
  const mark = (waived: boolean) => (waived ? 'waived ' : '');
  return [
    ...findings
      .filter((each) => each.rule === rule)
      .map((each) => `${mark(each.waived)}${each.severity} ${each.kind} ${shortName(each.subject)}`),
    ...gaps
      .filter((each) => each.rule === (isLeftUnknown ? 'lineage' : rule))
      .map((each) => `${mark(each.waived)}gap ${each.kind} ${shortName(each.subject)}`),
  ];
}

export type Case = [name: string, records: AspectRecord[], expected: string[], policy?: object];

export const waiver = (more: object) => ({ reason: 'approved', by: 'privacy', expires: '2027-03-31', ...more });

/** Each source has its own stamps: files say when a record was observed, GMS when it was stored. */
export const undated = (report: ModelReport) => ({
  ...report,
  findings: report.findings.map((each) => ({ ...each, evidenceTime: null })),
});
