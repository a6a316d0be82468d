import { expect, test } from 'vitest';
import { type Reach, hasGrown } from '../../src/datahub/writes/incident-reach.ts';
import { changesFor } from '../../src/datahub/writes/targets.ts';
import { churn } from '../support/gate.ts';

const OURS = 'regate verdict: block, with 1 finding and 0 gaps (0123456789ab)';

function changesToLink(description: string, isPartial: boolean) {
  const aspects = new Map([['institutionalMemory', { value: { elements: [{ description }] }, version: '1' }]]);
  return changesFor({
    entity: { urn: churn, aspects },
    wanted: { claims: new Map(), isPartial },
    settings: { prefix: 'regate', kinds: ['link'] },
    now: 0,
  }).map(({ summary }) => summary);
}

test('a model that is out of scope loses our link, and one that was just not checked keeps it', () => {
  expect([changesToLink(OURS, false), changesToLink(OURS, true)]).toEqual([['remove the link to the evidence'], []]);
});

test("a person's link that starts like ours is theirs", () => {
  expect(changesToLink('regate verdict: why we accept this', false)).toEqual([]);
});

const reach: Reach = { models: 2, severity: 'high', kinds: ['a', 'b'], which: 'x', unchecked: 0 };

test.for<[string, Partial<Reach>, boolean]>([
  ['a model joins', { models: 3, which: 'y' }, true],
  ['a model takes the place of another', { which: 'y' }, true],
  ['a kind joins', { kinds: ['a', 'c'] }, true],
  ['the severity rises', { severity: 'critical' }, true],
  ['a model leaves with its kind', { models: 1, which: 'y', kinds: ['a'] }, false],
  ['the severity falls', { severity: 'medium' }, false],
  ['the evidence goes', { unchecked: 2 }, false],
])('whether an incident has grown when %s', ([, change, expected]) => {
  expect(hasGrown(reach, { ...reach, ...change })).toBe(expected);
});
