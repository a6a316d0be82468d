import type { Logger } from 'pino';
import { digestOf } from '../../core/support/digest.ts';
import { LogPosition, cursorField } from '../../store/log-position.ts';
import type { Loss } from '../../store/rebuild.ts';
import type { State } from '../../store/state.ts';
import { repeat, together } from '../../util/loop.ts';
import { WriterSchemas } from '../registry.ts';
import type { ChangeSource, FollowOptions } from '../source.ts';
import type { KafkaSettings } from './client.ts';
import { followChangeLog } from './follower.ts';
import { LagCheck } from './lag-check.ts';
import { StallWatch } from './stall-watch.ts';
import { ChangeLogTopics } from './topics.ts';

/** The change log, read from DataHub's brokers. */
export class KafkaSource implements ChangeSource {
  readonly #settings: KafkaSettings;
  readonly #topics: ChangeLogTopics;

  constructor(settings: KafkaSettings, log: Pick<Logger, 'debug'>) {
    this.#settings = settings;
    this.#topics = new ChangeLogTopics(settings, log);
  }

  async open(): Promise<string> {
    const name = await this.#topics.open();
    await new WriterSchemas(this.#settings.registry).verify(this.#settings.topics.versioned);
    return name;
  }

  async cursorsAt(time: number): Promise<Map<string, string>> {
    return new Map((await this.#topics.offsetsAt(time)).map((start) => [cursorField(start), start.offset]));
  }

  follow({ state, log, vitals, stalledAfter = Infinity, signal: stop }: FollowOptions): Promise<void> {
    const [topics, groupId] = [this.#topics, this.#groupOf(state)];
    const schemas = new WriterSchemas(this.#settings.registry);
    const lagCheck = new LagCheck(topics, new LogPosition(state));
    return together(stop, [
      (signal) => {
        const pulse = vitals.watch('change log', signal);
        return repeat({ failure: 'The Kafka consumer stopped, and is being rebuilt', log, signal }, async () => {
          const stallWatch = new StallWatch(lagCheck, pulse, stalledAfter);
          const outcome = await followChangeLog({ state, topics, groupId, schemas, stallWatch, log, signal });
          return outcome === 'stopped' ? 'done' : Infinity;
        });
      },
      (signal) =>
        repeat({ failure: "Cannot read Kafka's offsets", log, signal, pulse: vitals.watch('offsets', signal) }, () =>
          lagCheck.run(),
        ),
    ]);
  }

  /** Offsets are committed only after Redis has the records, and each state has a group of its own. */
  async signOfLoss(state: State): Promise<Loss | undefined> {
    const own = this.#groupOf(state);
    const groups = await this.#topics.groups();
    const committed = groups.includes(own) ? await this.#topics.committedBy(own) : [];
    const { phase, cursors } = await new LogPosition(state).read();
    if (phase === undefined)
      return committed.length > 0 || groups.some((id) => id.startsWith(this.#familyOf(state))) ? 'wiped' : undefined;
    const isAhead = committed.some(
      (each) => BigInt(each.offset) > BigInt(cursors.get(cursorField(each)) ?? each.offset),
    );
    return phase === 'ready' && isAhead ? 'rewound' : undefined;
  }

  close(): Promise<void> {
    return this.#topics.close();
  }

  /**
   * The cursor in Redis is the truth, so the group only shares out partitions. Named after the state,
   * it cannot take them from another installation.
   */
  #groupOf(state: State): string {
    return this.#settings.groupId ?? this.#familyOf(state) + state.epoch.slice(0, 8);
  }

  #familyOf({ name }: State): string {
    return `${name}-${digestOf(this.#topics.names).slice(0, 6)}-`;
  }
}
