import { readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { column, deployment, deprecated, model, record } from '../../dev/harness/estate.ts';
import { SetupError, check, formatReport } from '../../src/index.ts';
import { writeAtomically } from '../../src/util/write-file.ts';
import { withCheckedCopy } from '../../src/watcher/backups/checked-copy.ts';
import type { StateRecord } from '../../src/watcher/backups/format.ts';
import { readStateFile } from '../../src/watcher/backups/read-file.ts';
import { stateFileText } from '../../src/watcher/backups/write-file.ts';
import { NOW, asProposals, churn, healthy, mart, raw, scratchFile } from '../support/gate.ts';

// Written by the first release. It is never regenerated: every later one has to read it.
const VERSION_1 = 'test/fixtures/state-v1.jsonl';
const text = readFileSync(VERSION_1, 'utf8');
const lines = text.trimEnd().split('\n');

async function read(content: string | Buffer, chunkSize = 7) {
  const bytes = Buffer.from(content);
  const pieces = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, i) =>
    bytes.subarray(i * chunkSize, (i + 1) * chunkSize),
  );
  return Readable.from(readStateFile('state', Readable.from(pieces))).toArray();
}

const written = async (records: StateRecord[]) => (await Readable.from(stateFileText([records])).toArray()).join('');

test("a check takes each kind of baseline and the waivers from version 1's file, and says when it has none", async () => {
  const catalog = [
    ...healthy(),
    deprecated(raw),
    record(deployment('churn'), 'mlModelDeploymentProperties', { customProperties: { Image: 'churn:2' } }),
  ].filter(({ aspect }) => aspect !== 'mlModelProperties');
  catalog.push(...model(churn, [column(mart, 'spend')], { deployments: [deployment('churn')] }));
  const options = { all: true, from: [scratchFile('catalog.json', JSON.stringify(asProposals(catalog)))] };
  const outcome = async (more: object) => {
    const report = await check({ ...options, now: new Date(NOW), ...more });
    const { findings, gaps } = report.models[0]!;
    return {
      consulted: report.baselinesConsulted,
      notes: (['text', 'markdown'] as const).map((format) => formatReport(report, format).includes('not consulted')),
      remarks: [...findings, ...gaps]
        .map(({ rule, kind, waived }) => `${rule} ${kind}${waived ? ' waived' : ''}`)
        .sort(),
    };
  };

  expect(await outcome({})).toEqual({ consulted: false, notes: [true, true], remarks: ['deprecation deprecated'] });
  expect(await outcome({ state: VERSION_1 })).toEqual({
    consulted: true,
    notes: [false, false],
    remarks: expect.arrayContaining([
      'deployment-drift changed',
      'deprecation deprecated waived',
      'lineage lost-upstreams',
      'schema-drift retyped',
    ]),
  });
  const empty = scratchFile('empty.jsonl', await written([]));
  expect(await outcome({ state: empty })).toMatchObject({ consulted: true, remarks: ['deprecation deprecated'] });

  const mistyped = JSON.parse(lines[5]!.replace('"deprecation"', '"deprecation."'));
  const warnings: string[] = [];
  await outcome({
    state: scratchFile('odd.jsonl', await written([mistyped])),
    onWarning: warnings.push.bind(warnings),
  });
  expect(warnings).toEqual([expect.stringMatching(/^The waiver of deprecation\.\/deprecated .* has no effect/)]);
});

test.each([
  ['with Windows line ends and a byte order mark', `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ["as PowerShell's > saves it", Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
  [
    'with its keys in another order, spaces and escapes',
    lines
      .map((line) => JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(line)).reverse())))
      .join('\n')
      .replaceAll('","', '", "')
      .replace('ë', '\\u00eb'),
  ],
  ['with blank lines and no last line end', lines.join('\n\n')],
])('the file reads the same %s', async (_, content) => {
  expect(await read(content)).toEqual(lines.slice(1, -1).map((line) => JSON.parse(line)));
});

test('odd text in names comes back as it was', async () => {
  const records: StateRecord[] = [{ type: 'had-upstreams', dataset: `${raw}\u2028\n"\ud800 é😀` }];
  expect(await read(await written(records))).toEqual(records);
});

test.each([
  ['', 'state is empty.'],
  ['[{"entityUrn":"x"}]', 'state:1: not a file from regate export'],
  [
    text.replace('"version":1', '"version":2'),
    'state:1: the file is in version 2, and this release reads up to 1; upgrade',
  ],
  [lines.slice(0, 4).join('\n'), 'state:4: the file stops here without its end record'],
  [text.slice(0, text.indexOf('churn:1')), 'state:3: not a whole JSON object'],
  [lines.toSpliced(3, 1).join('\n'), 'state:8: the file holds 6 records and its end record counts 7.'],
  [text.replace('"amount"', '"amounu"'), 'state:9: the file has changed since it was exported'],
  [
    text.replace('"path":"email"', '"path":5'),
    'state:2: the schema record is damaged at columns.1.path: expected string',
  ],
  [
    text.replace('"expires":"2027-03-31"', '"expires":"31/03/2027"'),
    'state:6: the waiver record is damaged at waiver.expires',
  ],
  [text.replace('"cause"', '"because"'), 'state:7: the diff record is damaged at diff.cause'],
  [text.replace('"type":"audit"', '"type":"toString"'), 'state:8: the type of a record must be one of'],
  [lines.toSpliced(6, 0, lines[6]!).join('\n'), /^state:8: the diff \S+ comes after \S+, and ids must rise/],
  [text + text, 'state:10: there is more after the end record'],
])('damage %# is refused with its line and cause', async (content, message) => {
  const failure = read(content, 4096);
  await expect(failure).rejects.toThrow(SetupError);
  await expect(failure).rejects.toThrow(message);
});

test('no shorter part of the file passes for the whole, and nothing of it is handed on', async () => {
  for (let length = 0; length < text.trimEnd().length; length += length > text.length - 100 ? 1 : 13)
    await expect(read(text.slice(0, length), 4096)).rejects.toThrow(SetupError);

  const cut = scratchFile('cut.jsonl', lines.slice(0, -1).join('\n'));
  await expect(withCheckedCopy(cut, () => expect.unreachable())).rejects.toThrow('cut short');
  await expect(withCheckedCopy(dirname(cut), () => expect.unreachable())).rejects.toThrow('it is a folder');
});

test('a file that was edited on purpose is read once its checksum is taken out', async () => {
  const edited = text.replace('2027-03-31', '2027-04-30').replace(/,"sha256":"\w+"/, '');
  expect(await read(edited)).toContainEqual({
    type: 'waiver',
    waiver: expect.objectContaining({ expires: '2027-04-30' }),
  });
});

test('an export that breaks off leaves the earlier file as it was, and nothing beside it', async () => {
  const path = scratchFile('state.jsonl', text);
  async function* breaking() {
    yield [{ type: 'had-upstreams', dataset: raw } as const];
    expect(readFileSync(path, 'utf8')).toBe(text);
    throw new Error('Redis is gone');
  }
  await expect(writeAtomically(path, stateFileText(breaking()))).rejects.toThrow('Redis is gone');
  expect([readdirSync(dirname(path)), readFileSync(path, 'utf8')]).toEqual([['state.jsonl'], text]);

  const link = join(dirname(path), 'latest');
  symlinkSync(path, link);
  await writeAtomically(link, stateFileText([]));
  expect([await read(readFileSync(path)), statSync(path).mode & 0o777]).toEqual([[], 0o600]);
  await expect(writeAtomically(dirname(path), stateFileText([]))).rejects.toThrow('it is a folder');
  await expect(writeAtomically(`${path}.d/x`, stateFileText([]))).rejects.toThrow('there is no such folder');
});
