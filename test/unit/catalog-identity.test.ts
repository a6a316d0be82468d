import { expect, test } from 'vitest';
import { type CatalogIdentity, compareCatalogs } from '../../src/datahub/gms/identity.ts';

const known = { addresses: ['http://old', 'http://here'], serverId: 'one', log: 'cluster' };
const moved = { addresses: ['http://there'] };

test.for<[string, Partial<CatalogIdentity>, string]>([
  ['nothing has changed', {}, 'same'],
  ['an earlier address, and an id that cannot be read', { addresses: ['http://old'], serverId: undefined }, 'same'],
  ['a new address with the same id', moved, 'same'],
  ['a new Kafka with the same id', { log: 'new' }, 'same'],
  ['the HTTP feed in place of Kafka', { log: undefined }, 'same'],
  ['a forwarded port that leads elsewhere', { serverId: 'two' }, 'other'],
  ['a copy of the database', { ...moved, log: 'new' }, 'unsure'],
  ['a new address and no id, even on the same Kafka', { ...moved, serverId: undefined }, 'unsure'],
  ['a new Kafka and no id', { log: 'new', serverId: undefined }, 'unsure'],
])('%s', ([, changes, expected]) => {
  expect(compareCatalogs(known, { ...known, ...changes })).toBe(expected);
});
