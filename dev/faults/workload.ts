import { setTimeout as sleep } from 'node:timers/promises';
import { DAY } from '../../src/core/support/duration.ts';
import type { StandInDataHub } from '../datahub/stand-in.ts';
import { dbtNode } from '../harness/dbt.ts';
import {
  type AspectRecord,
  INGESTED_AT,
  PII,
  TEAM,
  assertion,
  assertionRun,
  column,
  columnLineage,
  columnTagged,
  dataJob,
  deprecated,
  incident,
  job,
  lineage,
  owned,
  record,
  schema,
  table,
  tagged,
  written,
} from '../harness/estate.ts';
import type { MlflowRegistry } from '../harness/mlflow-registry.ts';
import type { Random } from '../harness/random.ts';
import {
  BUSY_NODES,
  BUSY_TABLES,
  BUSY_VERSIONS,
  COLUMNS,
  MARTS,
  catalogAtTheStart,
  copyOf,
  ingested,
  lastingLineage,
  register,
} from './estate.ts';
import type { Timeline } from './timeline.ts';

const UNDOABLE = ['editableSchemaMetadata', 'deprecation', 'schemaMetadata', 'status', 'upstreamLineage', 'globalTags'];
const EVENT_LOSS_PERCENT = 15;

interface Step {
  what: string;
  run(): Promise<void>;
  /** `erases` is a table's hard delete, the only event that says that its timeseries points have gone. */
  effect?: 'undoes' | 'erases';
}

/** Random changes to the catalog, and what they mean for the next comparison. */
export class Workload {
  /** Whether the log lacks, or has brought back, something that only a resync can put right. */
  needsResync = false;
  isBrokerDown = false;
  readonly #hub: StandInDataHub;
  readonly #registry: MlflowRegistry;
  readonly #timeline: Timeline;
  #hasLostUndo = false;
  #isLakeLabelled = false;
  #lastRunAt = Date.now() - DAY;

  constructor(hub: StandInDataHub, registry: MlflowRegistry, timeline: Timeline) {
    this.#registry = registry;
    this.#hub = hub;
    this.#timeline = timeline;
  }

  async ingest(): Promise<void> {
    await Promise.all([this.#hub.upsertAll(catalogAtTheStart(), { at: INGESTED_AT }), register(this.#registry)]);
    await this.#hub.indexed();
  }

  /** Labels a column of the dbt source that all 200 wide models read, or takes the label off again. */
  async flipTheLake(): Promise<void> {
    while (this.isBrokerDown) await sleep(100);
    this.#isLakeLabelled = !this.#isLakeLabelled;
    await this.#run(this.#write(columnTagged(dbtNode('lake'), 'x', ...(this.#isLakeLabelled ? [PII] : []))));
  }

  /** A log that lacks a rollback or a delete brings back what it undid whenever it is read again. */
  noteReplay(): void {
    this.needsResync ||= this.#hasLostUndo;
  }

  /** Publishes every event so far once more, unless that alone would call for a resync. */
  async duplicate(): Promise<void> {
    if (this.#hasLostUndo && !this.needsResync) return;
    while (this.isBrokerDown) await sleep(100);
    await this.#run({ what: 'publish the whole log again', run: () => this.#hub.replayLog().then(() => {}) });
  }

  async step(random: Random, dropsEvents: boolean): Promise<void> {
    const step = this.#choose(random);
    const isDropped = random.chance(EVENT_LOSS_PERCENT) && dropsEvents && step.effect !== 'erases';
    // Its events may be lost, and the resync for that would hide what the restart itself did.
    if (this.isBrokerDown && (!dropsEvents || step.effect === 'erases')) return;
    await (isDropped ? this.#drop(step) : this.#run(step));
  }

  async #run(step: Step): Promise<void> {
    this.#timeline.note(step.what);
    await step.run().catch((error: Error) => {
      if (!error.name.startsWith('KafkaJS')) throw error;
      this.#timeline.note(`Kafka did not take the events of: ${step.what}`);
      this.#noteLoss(step);
    });
  }

  async #drop(step: Step): Promise<void> {
    this.#timeline.note(`${step.what}, WITHOUT EVENTS`);
    this.#noteLoss(step);
    await this.#hub.withoutEvents(() => step.run());
  }

  #noteLoss({ effect }: Step): void {
    this.needsResync = true;
    this.#hasLostUndo ||= effect === 'undoes';
  }

  #write(...records: AspectRecord[]): Step {
    return {
      what: `write ${records.map((each) => `${each.aspect} of ${each.urn} ${JSON.stringify(each.value)}`).join(', ')}`,
      run: () => this.#hub.upsertAll(records),
    };
  }

  #choose(random: Random): Step {
    const hub = this.#hub;
    const [to = '', from = ''] = random.shuffled(BUSY_TABLES);
    const [version, name, aspect] = [random.pick(BUSY_VERSIONS), random.pick(COLUMNS), random.pick(UNDOABLE)];
    const [{ urn }, node, mart] = [version, random.pick(BUSY_NODES), random.pick(MARTS)];
    const [isBad, isEither, rank] = [random.chance(35), random.chance(50), random.between(0, 3)];
    const [check, theJob] = [`urn:li:assertion:${name}`, dataJob(name)];
    const write = (...records: AspectRecord[]): Step => this.#write(...records);
    const undo = (how: 'rollback' | 'deleteAspect', target: string, aspectName: string): Step => ({
      what: `${how} ${aspectName} of ${target}`,
      run: () => hub[how](target, aspectName),
      effect: 'undoes',
    });
    const erase = (target: string, recreation: () => AspectRecord[] = () => []): Step => ({
      what: `hard delete ${target}${recreation().length > 0 ? ' and create it again' : ''}`,
      async run() {
        await hub.hardDelete(target);
        // Within one millisecond, nothing says which of the two came first.
        await sleep(2);
        await hub.upsertAll(recreation());
      },
      effect: BUSY_TABLES.includes(target) ? 'erases' : 'undoes',
    });
    const restamp = (aspectName: string): Step => {
      const value = hub.aspect(to, aspectName) as object | undefined;
      const lastModified = { time: Date.now(), actor: TEAM };
      return value ? write(record(to, aspectName, { ...value, lastModified })) : write(present(to));
    };
    const labelled = { customProperties: { 'regate.label': column(from, name) } };
    const present = (target: string): AspectRecord => record(target, 'status', { removed: false });
    const copies = { x: [column(from, name)], y: [column(from, 'y')] };

    const weighted: [number, () => Step][] = [
      [8, () => write(columnTagged(to, name, ...(isBad ? [PII] : [])))],
      [2, () => write(tagged(column(to, name), ...(isBad ? [PII] : [])))],
      [8, () => write(deprecated(to, isBad))],
      [5, () => write(isBad ? lineage(to, [from]) : copyOf(to, from, name))],
      [2, () => write(job(theJob, [from], [to], { fineGrainedLineages: columnLineage(to, copies) }))],
      [6, () => write(...ingested(version, [isEither ? from : column(from, name)]), present(urn))],
      // With no inputs declared, MLflow's run says what it reads.
      [3, () => write(...ingested(version), present(urn))],
      [
        3,
        () => ({
          what: `make ${urn} the champion`,
          run: () => this.#registry.setAlias(version.name, 'champion', version.number),
        }),
      ],
      [3, () => write(columnTagged(node, name, ...(isBad ? [PII] : [])))],
      [2, () => write(deprecated(mart, isBad))],
      [2, () => write(lastingLineage(isEither))],
      [1, () => write(...ingested(version, [column(to, 'x')], labelled))],
      // These overwrite our own tags.
      [4, () => write(tagged(isEither ? urn : to, `urn:li:tag:tier${rank}`))],
      [2, () => write(isBad ? owned(urn) : owned(urn, TEAM))],
      [2, () => write(record(isEither ? urn : to, 'status', { removed: true }))],
      [1, () => write(schema(to, [name]))],
      [7, () => write(schema(to, COLUMNS), owned(to, TEAM), present(to), written(to, Date.now()))],
      [8, () => restamp(isEither ? 'editableSchemaMetadata' : 'schemaMetadata')],
      [4, () => write(incident(name, [to], { priority: rank, state: isEither ? 'ACTIVE' : 'RESOLVED' }))],
      [4, () => write(assertion(check, to), assertionRun(check, to, isBad ? 'FAILURE' : 'SUCCESS', ++this.#lastRunAt))],
      [8, () => undo('rollback', to, aspect)],
      [2, () => undo('rollback', urn, isEither ? 'globalTags' : 'mlModelProperties')],
      [5, () => undo('deleteAspect', to, aspect)],
      [2, () => erase(isEither ? theJob : `urn:li:incident:${name}`)],
      [1, () => erase(urn, () => (isEither ? ingested(version, [to]) : []))],
      [2, () => erase(to, () => (rank > 0 ? table(to, COLUMNS, Date.now() - (isBad ? 50 * DAY : 0)) : []))],
      [1, () => ({ what: 'restate every aspect', run: () => hub.restoreIndices() })],
    ];
    return random.pick(weighted.flatMap(([weight, make]) => Array.from({ length: weight }, () => make)))();
  }
}
