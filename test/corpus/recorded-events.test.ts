import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { decode, peek } from '../../src/changelog/decode.ts';
import { interpret } from '../../src/changelog/interpret.ts';
import { groupBy } from '../../src/core/support/collections.ts';
import { corpusFile } from '../support/corpus.ts';

/** Change log events as DataHub's own code encoded them, each with what it holds. */
const recorded = readFileSync(corpusFile('../recorded/events.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

const framed = (avro: string) => Buffer.concat([Buffer.from([0, 0, 0, 0, 2]), Buffer.from(avro, 'base64')]);
const noRegistry = { cached: () => undefined, fetch: async () => undefined };

test.for([...groupBy(recorded, ({ release }) => release as string)])(
  'the events of %s are read by the known layouts, and none is set aside',
  async ([, events]) => {
    expect(events).toHaveLength(15);
    for (const { avro, event } of events) {
      const value = framed(avro);
      const { entityType, entityUrn, changeType, aspectName } = event;
      expect(peek(value)).toMatchObject({ entityType, entityUrn, changeType, aspectName });

      const record = await decode(value, noRegistry);
      for (const name of ['aspect', 'previousAspectValue'] as const)
        expect(record[name]?.value.toString('latin1')).toBe(event[name]?.value);
      for (const name of ['systemMetadata', 'previousSystemMetadata'] as const)
        expect(record[name]?.version ?? undefined).toBe(event[name]?.version);
      expect(record.created).toMatchObject(event.created);

      const message = { topic: 'log', partition: 0, offset: '0', key: Buffer.from(entityUrn), value };
      const { setAside } = await interpret(message, noRegistry, { prefix: 'regate', now: event.created.time });
      expect(setAside).toBeUndefined();
    }
  },
);
