import { peek } from '../../src/changelog/decode.ts';
import { aspectsRead } from '../../src/core/facts/aspects.ts';
import { entityTypeOf } from '../../src/core/urn/urn.ts';
import type { Message } from '../datahub/changelog/producer.ts';
import type { StandInDataHub } from '../datahub/stand-in.ts';
import { type AspectRecord, assertionRun, record, written } from '../harness/estate.ts';
import type { Random } from '../harness/random.ts';
import { lineageOf, notesOn, ownershipOf, propertiesOf, schemaOf, stampAt, termsOf, urnOf } from './aspects.ts';
import { Changes } from './changes.ts';
import type { Table, Warehouse } from './warehouse.ts';

const EVENTS_PER_CHANGE = 100;
const SCHEMAS_AND_LINEAGE = ['schemaMetadata', 'upstreamLineage', 'dataJobInputOutput'];

/** What the events so far were made of. */
export interface Mix {
  events: number;
  bytes: number;
  readByRules: number;
  schemasAndLineage: number;
  changes: number;
}

/** A catalog that is ingested again and again: nearly every event leaves the facts that models depend on as they were. */
export class Traffic {
  readonly changes: Changes;
  readonly mix: Mix = { events: 0, bytes: 0, readByRules: 0, schemasAndLineage: 0, changes: 0 };
  readonly #hub: StandInDataHub;
  readonly #random: Random;
  /** Each kind as often as its share in a hundred writes. */
  readonly #kinds: (() => AspectRecord)[];
  #writes = 0;

  constructor(hub: StandInDataHub, warehouse: Warehouse, random: Random, changingTeams: number) {
    this.#hub = hub;
    this.#random = random;
    this.changes = new Changes(warehouse, random.fork('changes'), changingTeams);
    this.#kinds = this.#shares(warehouse).flatMap(([share, make]) => Array.from({ length: share }, () => make));
  }

  /** Writes to DataHub until it has at least that many events to publish. `changes` are among the messages. */
  async next(count: number): Promise<{ messages: Message[]; changes: Set<Message> }> {
    const messages: Message[] = [];
    const changes = new Set<Message>();
    const write = async (records: AspectRecord[]): Promise<Message[]> => {
      const held = await this.#hub.holdingEvents(() => this.#hub.upsertAll(records));
      for (const message of held) this.#count(message);
      messages.push(...held);
      return held;
    };
    while (messages.length < count) {
      const untilChange = Math.min((this.mix.changes + 1) * EVENTS_PER_CHANGE - this.mix.events, EVENTS_PER_CHANGE);
      if (untilChange > 0) await write(Array.from({ length: untilChange }, () => this.#routine()));
      else {
        for (const message of await write([this.changes.next()])) changes.add(message);
        this.mix.changes++;
      }
    }
    return { messages, changes };
  }

  /** Events that change no fact that a model depends on. */
  unrelated(count: number): Promise<Message[]> {
    return this.#hub.holdingEvents(() => this.#hub.upsertAll(Array.from({ length: count }, () => this.#routine())));
  }

  #routine(): AspectRecord {
    this.#writes++;
    return this.#random.pick(this.#kinds)();
  }

  #count({ key, value }: Message): void {
    const aspect = peek(value).aspectName ?? '';
    this.mix.events++;
    this.mix.bytes += value.length;
    if (aspectsRead(entityTypeOf(key)).includes(aspect)) this.mix.readByRules++;
    if (SCHEMAS_AND_LINEAGE.includes(aspect)) this.mix.schemasAndLineage++;
  }

  #shares({ tables }: Warehouse): [number, () => AspectRecord][] {
    const { changes } = this;
    const random = this.#random;
    const on =
      (some: Table[]) =>
      (make: (table: Table, now: number, serial: number) => AspectRecord): (() => AspectRecord) =>
      () =>
        make(random.pick(some), Date.now(), this.#writes);
    const onAny = on(tables);
    const onDerived = on(tables.filter(({ upstreams }) => upstreams.length > 0));
    const onTested = on(tables.filter(({ assertion }) => assertion));
    const columnOf = ({ columns }: Table): string => urnOf(random.pick(columns));
    return [
      [6, onAny(schemaOf)],
      [6, onDerived(lineageOf)],
      [5, onAny((table, _, serial) => propertiesOf(table, serial))],
      [2, onAny((table, now) => ownershipOf(table, now, changes.stewardOf(table)))],
      [2, onAny(termsOf)],
      [2, onAny((table, now) => notesOn(table, now, changes.personal))],
      [4, onAny((table) => record(columnOf(table), 'status', { removed: false }))],
      [5, onAny(({ urn }, now) => written(urn, now))],
      [2, onTested((table, now) => assertionRun(table.assertion ?? '', table.urn, changes.resultOf(table), now))],

      [5, onAny(profileOf)],
      [12, onAny(usageOf)],
      [8, onAny(({ urn }, _, serial) => record(urn, 'usageFeatures', rankingsOf(serial)))],
      [
        8,
        onAny(({ urn }, _, serial) => record(urn, 'storageFeatures', { rowCount: serial, sizeInBytes: serial * 512 })),
      ],
      [15, onAny(({ urn }, now, serial) => record(urn, 'testResults', testResultsOf(now, serial)))],
      [6, onAny((table, now, serial) => record(columnOf(table), 'documentation', documentationOf(table, now, serial)))],
      [8, onAny(({ team }, now) => runEventOf(team, now))],
      [4, onAny(queryOf)],
    ];
  }
}

function profileOf({ urn, columns }: Table, now: number, serial: number): AspectRecord {
  const fieldProfiles = columns.map(({ name }, i) => ({
    fieldPath: name,
    uniqueCount: serial % (97 + i),
    nullCount: i,
    nullProportion: i / serial,
  }));
  return record(urn, 'datasetProfile', { timestampMillis: now, rowCount: serial, fieldProfiles });
}

function usageOf({ urn, team, columns }: Table, now: number, serial: number): AspectRecord {
  return record(urn, 'datasetUsageStatistics', {
    timestampMillis: now,
    eventGranularity: { unit: 'DAY', multiple: 1 },
    totalSqlQueries: serial % 1000,
    userCounts: [{ user: `urn:li:corpuser:analyst-${team}`, count: serial % 1000 }],
    fieldCounts: columns.slice(0, 4).map(({ name }, i) => ({ fieldPath: name, count: serial % (50 + i) })),
  });
}

function rankingsOf(serial: number): object {
  const names = ['usageCount', 'queryCount', 'queryCountPercentile', 'uniqueUserCount', 'uniqueUserRank', 'writeCount'];
  return Object.fromEntries(names.map((name, i) => [`${name}Last30Days`, serial * (i + 1)]));
}

function testResultsOf(now: number, serial: number): object {
  const result = { test: 'urn:li:test:has-owner', type: 'SUCCESS', testDefinitionMd5: serial.toString(16) };
  return { failing: [], passing: [{ ...result, lastComputed: stampAt(now) }] };
}

function documentationOf({ name }: Table, now: number, serial: number): object {
  const documentation = `Taken over from the column that feeds it in ${name}, in revision ${serial}.`;
  return { documentations: [{ documentation, attribution: stampAt(now) }], lastModified: stampAt(now) };
}

function runEventOf(team: number, now: number): AspectRecord {
  return record(`urn:li:dataProcessInstance:team-${team}-nightly`, 'dataProcessInstanceRunEvent', {
    timestampMillis: now,
    status: 'COMPLETE',
    result: { type: 'SUCCESS', nativeResultType: 'airflow' },
  });
}

function queryOf({ name, columns }: Table, now: number, serial: number): AspectRecord {
  const value = `SELECT ${columns.map((column) => column.name).join(', ')} FROM ${name} WHERE batch = ${serial}`;
  return record(`urn:li:query:${name}`, 'queryProperties', {
    statement: { value, language: 'SQL' },
    source: 'SYSTEM',
    created: stampAt(now),
    lastModified: stampAt(now),
  });
}
