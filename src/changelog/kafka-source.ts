import type { Logger } from 'pino';
import { LogPosition, cursorField } from '../mirror/log-position.ts';
import { repeat, together } from '../support/loop.ts';
import { followChangeLog } from './follow.ts';
import type { KafkaSettings } from './kafka-client.ts';
import { ChangeLogTopics } from './kafka-topics.ts';
import { LagCheck } from './lag-check.ts';
import { WriterSchemas } from './registry.ts';
import type { ChangeSource, FollowOptions } from './source.ts';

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

  follow({ state, log, signal: stop }: FollowOptions): Promise<void> {
    const topics = this.#topics;
    const schemas = new WriterSchemas(this.#settings.registry);
    const lagCheck = new LagCheck(topics, new LogPosition(state));
    return together(stop, [
      (signal) =>
        repeat({ failure: 'The Kafka consumer stopped, and is being rebuilt', log, signal }, async () => {
          const outcome = await followChangeLog({ state, topics, schemas, prefix: state.name, log, signal });
          return outcome === 'stopped' ? 'done' : Infinity;
        }),
      (signal) => repeat({ failure: "Cannot read Kafka's offsets", log, signal }, () => lagCheck.run()),
    ]);
  }

  close(): Promise<void> {
    return this.#topics.close();
  }
}
