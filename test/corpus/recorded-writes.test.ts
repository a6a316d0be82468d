import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { FrontDoor } from '../../dev/datahub/front-door.ts';
import { Gms } from '../../dev/datahub/gms.ts';
import type { ChangeLog } from '../../dev/datahub/model/records.ts';
import type { Release } from '../../dev/datahub/releases.ts';
import { restliWriteRoutes } from '../../dev/datahub/routes/restli-writes.ts';
import { serve } from '../../dev/services/http-server.ts';
import { corpusFile } from '../support/corpus.ts';

// The recording is of DataHub's own storage code, so the stand-in's table and events are compared with it directly.

/** For each release that the stand-in plays, the nearest that was recorded. */
const RECORDED_AS: Record<Release, string> = {
  'v0.14.1': 'v0.14.1',
  'v1.2.0': 'v1.3.0',
  'v1.6.0': 'v1.6.0',
  'v1.7.0': 'master',
};

const recordedCase = z.object({
  name: z.string(),
  steps: z.array(
    z.object({
      proposals: z.array(z.looseObject({ entityUrn: z.string() })).optional(),
      delete: z.string().optional(),
    }),
  ),
  results: z.array(
    z.object({
      releases: z.array(z.string()),
      outcome: z.string(),
      reason: z.string().optional(),
      stored: z.record(z.string(), z.record(z.string(), z.unknown())),
      events: z.array(z.string()),
    }),
  ),
});
const cases = readFileSync(corpusFile('../recorded/writes.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => recordedCase.parse(JSON.parse(line)));

/** The words of a refusal by which a client tells it from the others. */
const TELLING_WORDS = /Expected version \S+, actual version -?\d+|Invalid format for aspect: \w+|Unknown aspect \w+/;

describe.for(Object.keys(RECORDED_AS) as Release[])('the stand-in as %s', (release) => {
  test.for(cases)('$name', async ({ steps, results }) => {
    let events: ChangeLog[] = [];
    // The hooks that follow indexing were not recorded, so they are put off for good.
    const gms = new Gms(async (some) => void events.push(...some), 3_600_000, release);
    const door = new FrontDoor(restliWriteRoutes(gms), undefined, '');
    const server = await serve((request) => door.handle(request));
    onTestFinished(() => server.stop().then(() => gms.stop()));

    let answer = { isAccepted: true, text: '' };
    for (const { proposals, delete: urn } of steps) {
      events = [];
      const response = await fetch(
        server.url + (urn ? '/entities?action=delete' : '/aspects?action=ingestProposalBatch'),
        {
          method: 'POST',
          headers: { 'Content-Type': 'application/json', 'X-RestLi-Protocol-Version': '2.0.0' },
          body: JSON.stringify(urn ? { urn } : { proposals, async: 'false' }),
        },
      );
      answer = { isAccepted: response.ok, text: await response.text() };
    }

    const storedOn = (urn: string) =>
      gms.table.aspectNames(urn).map((aspect) => {
        const { value, systemMetadata } = gms.table.get(urn, aspect)!;
        return [aspect, { value, version: systemMetadata.version, runId: systemMetadata.runId }];
      });
    const named = steps.at(-1)?.proposals?.map(({ entityUrn }) => entityUrn) ?? [];
    const recorded = results.find(({ releases }) => releases.includes(RECORDED_AS[release]))!;
    expect({
      isAccepted: answer.isAccepted,
      words: TELLING_WORDS.exec(answer.text)?.[0],
      stored: Object.fromEntries(named.map((urn) => [urn, Object.fromEntries(storedOn(urn))])),
      events: events.map(({ changeType, aspectName }) => `${changeType} ${aspectName}`).sort(),
    }).toEqual({
      isAccepted: recorded.outcome !== 'refused',
      words: TELLING_WORDS.exec(recorded.reason ?? '')?.[0],
      stored: Object.fromEntries(named.map((urn) => [urn, recorded.stored[urn] ?? {}])),
      events: recorded.events,
    });
  });
});
