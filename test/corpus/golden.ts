import { readFileSync } from 'node:fs';
import { type AspectRecord, TEAM, mlModel, modelProperties, owned } from '../../dev/harness/estate.ts';
import type { FactStore } from '../../src/core/facts/fact-store.ts';
import { project } from '../../src/core/facts/project.ts';
import { evaluateModel } from '../../src/core/gate/evaluate.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { getOrCreate } from '../../src/core/support/collections.ts';
import { shortName } from '../../src/core/urn/urn.ts';
import { AspectLog } from '../../src/datahub/files/metadata-files.ts';
import { corpusFile } from '../support/corpus.ts';
import { asProposals, policyFrom } from '../support/gate.ts';

/** Corpus data, whose shape the tests take on trust. */
export type Json = ReturnType<typeof JSON.parse>;

export const now = Date.parse('2027-01-01');
export const projection = { prefix: 'regate', now };
/** After every golden record, and after the training of every model here. */
export const LATER = Date.parse('2026-12-01');

const parsed = new Map<string, Json[]>();
const recordsIn = (file: string) => getOrCreate(parsed, file, () => JSON.parse(readFileSync(corpusFile(file), 'utf8')));

/** A file's aspects, read without the product's loader. Those of a snapshot go by their record's name. */
export function aspectsIn(file: string): { urn: string; aspect: string; value: Json }[] {
  return recordsIn(file).flatMap(({ proposedSnapshot, entityUrn, aspectName, aspect }) => {
    if (!proposedSnapshot)
      return { urn: entityUrn, aspect: aspectName, value: aspect.json ?? JSON.parse(aspect.value) };
    const [{ urn, aspects }] = Object.values<Json>(proposedSnapshot);
    return aspects
      .flatMap(Object.entries)
      .map(([name, value]: [string, object]) => ({ urn, aspect: name.split('.').at(-1), value }));
  });
}

/** An aspect as it is first written in a file, edited, as a later ingestion would send it. */
export function later(file: string, urn: string, name: string, edit: (value: Json) => unknown = () => {}) {
  const found = aspectsIn(file).find((each) => each.urn === urn && each.aspect.toLowerCase() === name.toLowerCase());
  if (!found) throw new Error(`${file} has no ${name} of ${urn}`);
  const value = structuredClone(found.value);
  edit(value);
  return { urn, aspect: name, value, lastObserved: LATER };
}

/** Golden files, followed by the records that a user would add. */
export function catalogOf(files: string | string[], ...added: AspectRecord[]): FactStore {
  const log = new AspectLog(projection);
  for (const each of [...[files].flat().flatMap(recordsIn), ...asProposals(added)]) log.apply(each);
  return log.toFacts();
}

let probes = 0;

/** Adds an owned model with a training time, and with no label unless one is given. */
export function addProbe(store: FactStore, inputs?: string[], label?: string, more: object = {}): string {
  const urn = mlModel(`probe${probes++}`);
  const properties = modelProperties(urn, inputs, { ...more, customProperties: { 'regate.label': label } });
  // Through JSON, which drops the properties that are not set.
  for (const { aspect, value } of JSON.parse(JSON.stringify([properties, owned(urn, TEAM)])))
    for (const update of project(urn, aspect, value, projection)) store.put(update);
  return urn;
}

export async function gate(store: FactStore, urn: string, written?: object): Promise<ModelReport> {
  const { policy } = await policyFrom(written);
  return (await evaluateModel(store, urn, { policy, clock: { now, dataAsOf: now }, ignoreScope: true })).report!;
}

export const probe = (store: FactStore, inputs: string[], label?: string, policy?: object) =>
  gate(store, addProbe(store, inputs, label), policy);

/** One rule's findings and gaps, short enough to compare as a list. */
export function remarks({ findings, gaps }: ModelReport, rule: string): string[] {
  return [...findings, ...gaps]
    .filter((each) => each.rule === rule)
    .map((each) => `${'severity' in each ? each.severity : 'gap'} ${each.kind} ${shortName(each.subject)}`);
}

export function subjectsOf(items: { kind: string; subject: string }[], ...kinds: string[]): string[] {
  return [...new Set(items.filter(({ kind }) => kinds.includes(kind)).map(({ subject }) => subject))].sort();
}
