import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { INGESTED_AT, piiDefined } from '../../dev/harness/estate.ts';
import { restoreRedis } from '../../dev/harness/redis-dump.ts';
import { Stage } from '../../dev/harness/stage.ts';
import type { RecordedState } from '../../dev/record-state.ts';
import { Gms } from '../../src/datahub/gms/client.ts';
import { MIGRATIONS, type Migration, formatAfter } from '../../src/store/format.ts';
import { State, StateLost } from '../../src/store/state.ts';
import { mirroredUrns } from '../../src/store/stored-entities.ts';
import { listOverrides } from '../../src/store/stored-overrides.ts';
import { listWaivers } from '../../src/store/stored-waivers.ts';
import { allModels } from '../../src/store/verdicts.ts';
import { exportRecords } from '../../src/watcher/backups/export-state.ts';
import { importRecords } from '../../src/watcher/backups/import-state.ts';
import { bytesOf, readStateFile } from '../../src/watcher/backups/read-file.ts';
import { Fetcher } from '../../src/watcher/fetcher.ts';
import { HOUR } from '../support/gate.ts';
import { amountIsClean } from '../support/live-estate.ts';
import { change, verdicts } from '../support/stage.ts';

async function emptyStage(clientId?: string) {
  const stage = await Stage.open({ datahub: { clientId } });
  onTestFinished(() => stage.close());
  return { stage, redis: stage.installation.redis };
}

const exported = async (state: State) => (await Readable.from(exportRecords(state)).toArray()).flat();

// Recorded by dev/record-state.ts, and never again: a failure here calls for a migration.
describe.each(Array.from({ length: formatAfter(MIGRATIONS) }, (_, i) => i + 1))('state in format %i', (format) => {
  const text = readFileSync(`test/fixtures/redis-v${format}.json`, 'utf8');
  const recorded: RecordedState = JSON.parse(text);

  test('exports as it did then, and that export brings back the same waivers and overrides', async () => {
    const { redis } = await emptyStage();
    const path = `test/fixtures/redis-v${format}-export.jsonl`;
    const records = await Readable.from(readStateFile(path, bytesOf(path))).toArray();
    await restoreRedis(redis, recorded.redis);
    const [old, fresh] = [await State.open(redis, 'regate'), await State.open(redis, 'fresh')];
    await importRecords(fresh, records);

    expect([await exported(old), await exported(fresh)]).toEqual([records, records]);
    expect((await listWaivers(fresh)).map(({ status }) => status)).toEqual(['revoked', 'active']);
    expect(await listWaivers(fresh)).toEqual(await listWaivers(old));
    expect(await listOverrides(fresh)).toEqual(await listOverrides(old));
  });

  test('holds the facts that this release would store, and a watcher goes on from it without a word', async () => {
    // As if it had been recorded a moment ago.
    const shift = Date.now() - recorded.recordedAt;
    const shifted = text.replace(/\b\d{13}\b/g, (time) =>
      Math.abs(Number(time) - recorded.recordedAt) < HOUR ? `${Number(time) + shift}` : time,
    );
    const { catalog, options, messages, redis: dump }: RecordedState = JSON.parse(shifted);
    const { stage, redis } = await emptyStage(/serverId\W+([\w-]+)/.exec(text)?.[1]);
    await stage.hub.upsertAll([...catalog, piiDefined], { at: INGESTED_AT });
    await stage.hub.indexed();
    stage.slack.messages.push(...messages);
    await restoreRedis(redis, dump);

    const state = await State.open(redis, 'regate');
    const differences = async () => {
      const entities = (await Readable.from(mirroredUrns(state)).toArray()).flat();
      expect(entities).toEqual(expect.arrayContaining(catalog.map(({ urn }) => urn)));
      return new Fetcher(state, new Gms({ url: stage.hub.url })).repair(entities, async () => {});
    };
    // The mirror of an older format is loaded again, and today's must be right as it is.
    expect(format === formatAfter(MIGRATIONS) ? await differences() : []).toEqual([]);

    const watcher = await stage.watch(options);
    await stage.quiet();
    expect([await differences(), stage.slack.posts]).toEqual([[], []]);
    await change(stage, amountIsClean);
    expect([verdicts(stage), watcher.errors]).toEqual([['pass'], []]);
    const alert = messages.find(({ text: said }) => said.includes('pii'));
    expect(stage.slack.posts).toMatchObject([{ threadTs: alert!.ts, text: expect.stringMatching(/^Resolved/) }]);
  });
});

test('migrations end the older release and keep it out, run in order, and run again if they were cut short', async () => {
  const { redis } = await emptyStage();
  const ran: string[] = [];
  const step =
    (name: string): Migration =>
    async () => {
      if (ran.push(name) === 2) throw new Error('cut short');
    };
  const newer = [step('to 2'), step('to 3'), step('to 4')];
  const older = newer.slice(0, 1);
  const before = await State.open(redis, 'regate', older);

  // A command that only looks leaves it as it is.
  await expect(State.find(redis, 'regate', newer)).rejects.toThrow('format 2, from an older release');
  await allModels(before);

  await expect(State.open(redis, 'regate', newer)).rejects.toThrow('cut short');
  await expect(allModels(before)).rejects.toThrow(StateLost);
  await expect(State.open(redis, 'regate', older)).rejects.toThrow('format 4, and this release reads up to format 2');
  await expect(State.find(redis, 'regate', newer)).rejects.toThrow('format 2, from an older release');

  const { epoch } = await State.open(redis, 'regate', newer);
  await State.open(redis, 'regate', newer);
  expect(ran).toEqual(['to 3', 'to 4', 'to 3', 'to 4']);
  expect(await State.find(redis, 'regate', newer)).toMatchObject({ epoch });
});
