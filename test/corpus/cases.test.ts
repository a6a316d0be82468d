import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, inject, test } from 'vitest';
import { parse } from 'yaml';
import { record } from '../../dev/harness/estate.ts';
import { storedVerdicts } from '../../dev/harness/from-scratch.ts';
import { Stage } from '../../dev/harness/stage.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { groupBy } from '../../src/core/support/collections.ts';
import { nameOf } from '../../src/core/urn/urn.ts';
import { check } from '../../src/index.ts';
import { corpusFile } from '../support/corpus.ts';

// Small catalogs from public bug reports and real connectors, each with a model-labelled result.

interface Case {
  name: string;
  model: string;
  policy?: string;
  /** A list means any of its values. */
  want: { verdict?: string | string[]; rules?: Record<string, string | string[]> };
}

interface Proposal {
  entityUrn: string;
  aspectName: string;
  aspect: { json: object };
  systemMetadata: { lastObserved: number };
}

const DATED = Date.parse('2026-12-01T12:00:00Z');

const fileOf = (name: string) => corpusFile(`../cases/${name}`);
const textOf = (name: string) => readFileSync(fileOf(name), 'utf8');
const cases: Case[] = JSON.parse(textOf('index.json'));

function expectWanted({ want }: Case, report: ModelReport | undefined) {
  const said = [...(report?.findings ?? []), ...(report?.gaps ?? [])].map(({ message }) => message).join('\n');
  expect(report).toBeDefined();
  if (want.verdict) expect(report?.verdict, said).toBeOneOf([want.verdict].flat());
  for (const [rule, status] of Object.entries(want.rules ?? {}))
    expect(report?.rules[rule], said).toBeOneOf([status].flat());
}

describe('from its file', () => {
  test.for(cases)('$name', async (each) => {
    const policy = each.policy ? fileOf(each.policy) : 'default';
    const { models } = await check({ all: true, from: [fileOf(`${each.name}.json`)], now: new Date(DATED), policy });
    expectWanted(
      each,
      models.find(({ urn }) => urn === each.model),
    );
  });
});

/** The cases all alter one estate, so each gets names of its own before it joins others in a catalog. */
function renamed(text: string, number: number): string {
  return text
    .replace(/(?<!delta-)\b(club|lake|renewal|nightly_members)(?=\b|_\d)/gi, `$1${number}x`)
    .replace(
      /urn:li:(assertion|incident|dataProcessInstance|corpuser|corpGroup):|urn:li:mlFeature:\(/g,
      `$&c${number}-`,
    );
}

/** A watcher goes by the real clock, so a case's times are moved up to it. */
function broughtForward(text: string, by: number): string {
  return text.replace(/\b1[78]\d{11}\b/g, (time) => `${Number(time) + by}`);
}

/** GMS takes a structured property only once it is defined, which a file need not do. */
function definitionsFor({ aspectName, aspect }: Proposal) {
  const { properties = [] } = aspect.json as { properties?: { propertyUrn: string }[] };
  return (aspectName === 'structuredProperties' ? properties : []).map(({ propertyUrn: urn }) =>
    record(urn, 'propertyDefinition', {
      qualifiedName: nameOf(urn),
      valueType: 'urn:li:dataType:datahub.string',
      entityTypes: ['urn:li:entityType:datahub.dataset', 'urn:li:entityType:datahub.schemaField'],
    }),
  );
}

async function watch(group: Case[]): Promise<[string, ModelReport | undefined][]> {
  const topicSuffix = `_${randomBytes(4).toString('hex')}`;
  const stage = await Stage.open({
    brokers: inject('brokers'),
    datahub: { topicSuffix, indexLagMs: 50, release: 'v1.7.0' },
  });
  try {
    const policy = group[0]?.policy && parse(textOf(group[0].policy));
    await stage.watch({ policy, config: { writeBack: { mode: 'off' }, slack: undefined } });
    await stage.quiet();

    const own = (text: string, i: number) => (group.length > 1 ? renamed(text, i) : text);
    const by = Date.now() - DATED;
    for (const [i, { name }] of group.entries()) {
      const proposals: Proposal[] = JSON.parse(broughtForward(own(textOf(`${name}.json`), i), by));
      await stage.hub.upsertAll(proposals.flatMap(definitionsFor));
      await Promise.all(
        proposals.map(({ entityUrn: urn, aspectName: aspect, aspect: { json: value }, systemMetadata }) =>
          stage.hub.upsertAll([{ urn, aspect, value }], { at: systemMetadata.lastObserved }),
        ),
      );
    }
    await stage.hub.indexed();
    await stage.quiet();
    const reports = await storedVerdicts(
      stage,
      group.map(({ model }, i) => own(model, i)),
    );
    return group.map(({ name, model }, i) => [name, reports.find(({ urn }) => urn === own(model, i))]);
  } finally {
    await stage.close();
  }
}

describe('through the watcher', () => {
  let reports: Map<string, ModelReport | undefined>;

  beforeAll(async () => {
    // A policy is a watcher's own, and a catalog with no label at all can be shared with no other.
    const isUnlabelled = ({ name }: Case) => !/urn:li:(tag|glossaryTerm):/.test(textOf(`${name}.json`));
    const groups = groupBy(cases, (each) => (each.policy || isUnlabelled(each) ? each.name : ''));
    reports = new Map((await Promise.all([...groups.values()].map(watch))).flat());
  });

  test.for(cases)('$name', (each) => expectWanted(each, reports.get(each.name)));
});
