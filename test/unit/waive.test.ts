import { chmodSync, readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  PII,
  assertion,
  assertionRun,
  column,
  columnTagged,
  deprecated,
  incident,
  mlModel,
  model,
} from '../../dev/harness/estate.ts';
import { addEntries } from '../../src/config/policy/add-entries.ts';
import type { CheckReport } from '../../src/index.ts';
import { runHere } from '../support/cli-here.ts';
import {
  DAY,
  HOUR,
  asProposals,
  churn,
  healthy,
  mart,
  raw,
  scratchFile,
  scratchFolder,
  without,
} from '../support/gate.ts';

const fraud = mlModel('fraud');
const base = healthy(Date.now());
const blocked = [...base, columnTagged(raw, 'amount', PII)];
const signed = ['--by', 'dana', '--reason', 'Assessed: see #12'];
const terms = [...signed, '--expires', '30d'];
const after = (ms: number) => new Date(Date.now() + ms).toISOString();

/** A policy file, and commands that run with it on a catalog. */
function project(text: string | Buffer = 'extends: default\n') {
  const policy = scratchFile('policy.yaml', text);
  const folder = scratchFolder();
  const run = (records: typeof base, ...args: string[]) =>
    runHere(
      [...args, '--policy', policy, '--from', scratchFile('in.json', JSON.stringify(asProposals(records)), folder)],
      {
        REGATE_STATE_DIR: folder,
      },
    );
  const check = async (records: typeof base, ...args: string[]) => {
    const { code, stdout } = await run(records, 'check', '--all', '--format', 'json', ...args);
    return { code, ...(JSON.parse(stdout) as CheckReport) };
  };
  const audit = () =>
    readFileSync(join(folder, 'audit.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return { policy, run, check, audit, text: () => readFileSync(policy, 'utf8') };
}

describe('waive', () => {
  test('prints entries that work as a policy, and changes nothing', async () => {
    const { run, text } = project();
    const narrowed = ['--rule', 'PII', '--subject', 'Snowflake:RAW#amount', '--expires', '2999-01-01'];
    const { stdout, stderr } = await run([...blocked, deprecated(raw)], 'waive', 'churn', ...signed, ...narrowed);
    expect(parse(stdout).waivers).toEqual([
      {
        rule: 'pii',
        kind: 'column',
        subject: column(raw, 'amount'),
        model: { urn: [churn] },
        reason: 'Assessed: see #12',
        by: 'dana',
        expires: '2999-01-01',
      },
    ]);
    expect([text(), stderr]).toEqual(['extends: default\n', expect.stringContaining('Nothing was changed')]);
    expect((await project(stdout).check(blocked)).verdict).toBe('pass');
  });

  test("adopting waives today's findings, also those that they hid, and none of tomorrow's", async () => {
    const { run, check, audit, text } = project('# Ours\nfailOn:   medium\n');
    const today = [...blocked, ...model(fraud, [column(mart, 'spend')]), deprecated(raw), deprecated(mart)];
    expect((await check(today)).models[0]!.findings.map(({ subject }) => subject)).not.toContain(mart);

    expect((await run(today, 'waive', '--all', '--write', ...terms)).stderr).toContain(
      '3 waivers, leaving 2 models: 2 pass',
    );
    expect(text()).toMatch(/^# Ours\nfailOn: {3}medium\n\nwaivers:\n/);
    expect(await check(today)).toMatchObject({ code: 0, verdict: 'pass', waivers: { unused: [] } });
    const mended = await check(without(today, mart, 'deprecation'));
    expect(mended.waivers.unused).toMatchObject([{ subject: mart }]);
    expect(audit().map(({ by, kind, target }) => [by, kind, target])).toEqual(
      [mart, raw, column(raw, 'amount')].map((target) => ['dana', 'waiver', target]),
    );

    expect((await check([...today, ...model(mlModel('new'), [column(mart, 'spend')])])).code).toBe(1);
    expect((await check(without(today, fraud, 'ownership'))).code).toBe(1);
    expect((await check(today, '--now', after(31 * DAY))).code).toBe(1);
  });

  test('one entry covers many models, and may be widened by hand', async () => {
    const fleet = (names: string[]) => [
      ...blocked,
      ...names.flatMap((name) => model(mlModel(name), [column(mart, 'spend')])),
    ];
    const { stdout } = await project().run(fleet('ABCDEFGH'.split('')), 'waive', '--all', ...terms);
    expect(parse(stdout).waivers).toHaveLength(1);
    const { models } = await project(stdout.replace(',H,', ',H*,')).check(fleet(['A', 'H2', 'I']));
    expect(models.filter(({ verdict }) => verdict === 'block').map(({ urn }) => urn)).toEqual([mlModel('I')]);
  });

  test('a gap is waived only when asked for', async () => {
    const { run, check } = project();
    const bare = without(model(churn), churn, 'ownership');
    expect((await run(bare, 'waive', 'churn', '--write', ...terms)).stderr).toContain('1 unknown. --gaps');
    expect((await run(bare, 'waive', 'churn', '--rule', 'lineage', ...terms)).stderr).toContain('only gaps');
    expect((await run(bare, 'waive', 'churn', '--kind', 'no-data', ...terms)).code).toBe(0);
    await run(bare, 'waive', 'churn', '--gaps', '--write', ...terms);
    expect((await check(bare)).verdict).toBe('pass');
  });

  test('a waiver is prolonged only by naming its rule', async () => {
    const { run, check } = project();
    const waive = (...args: string[]) => run(blocked, 'waive', 'churn', '--write', ...signed, ...args);
    await waive('--expires', '2d');
    expect((await waive('--expires', '9d')).stderr).toContain('waived already, by dana until');
    expect((await waive('--expires', '1d', '--rule', 'pii')).code).toBe(2);
    await waive('--expires', '9d', '--rule', 'pii');
    expect((await check(blocked, '--now', after(3 * DAY))).code).toBe(0);
  });

  test.for<[string, BufferEncoding, string]>([
    ['UTF-8 with a mark', 'utf8', '\ufeff'],
    ['UTF-16', 'utf16le', '\ufeff'],
  ])('a file in %s keeps its encoding, line ends, mode and links', async ([, encoding, mark]) => {
    const before = `${mark}# Zoë\r\nextends: default\r\n`;
    const { policy, run, check } = project(Buffer.from(before, encoding));
    chmodSync(policy, 0o664);
    const link = join(scratchFolder(), 'link.yaml');
    symlinkSync(policy, link);
    const from = scratchFile('in.json', JSON.stringify(asProposals(blocked)));
    await runHere(['waive', 'churn', '--write', '--from', from, ...terms], { REGATE_POLICY: link });

    const written = readFileSync(policy, encoding);
    expect([written.startsWith(before), /[^\r]\n/.test(written)]).toEqual([true, false]);
    expect([statSync(policy).mode & 0o777, readdirSync(dirname(policy))]).toEqual([0o664, ['policy.yaml']]);
    expect((await check(blocked)).code).toBe(0);

    scratchFile('policy.yaml.lock', '', dirname(policy));
    const second = await run([...blocked, deprecated(raw)], 'waive', 'churn', '--write', ...terms);
    expect([second.stderr, readFileSync(policy, encoding)]).toEqual([
      expect.stringContaining('Another command'),
      written,
    ]);
  });

  test('nothing is granted that cannot be audited', async () => {
    const { run, text } = project();
    const config = scratchFile('regate.yaml', 'writeBack: { auditLog: regate.yaml/audit.jsonl }');
    const { stderr } = await run(blocked, 'waive', 'churn', '--write', '--config', config, ...terms);
    expect([stderr, text()]).toEqual([expect.stringContaining('Cannot write the audit log'), 'extends: default\n']);
  });

  test('a file that cannot be written back as it is stays untouched', async () => {
    const bytes = Buffer.from('# Zoë\nextends: default\n', 'latin1');
    const { policy, run } = project(bytes);
    expect((await run(blocked, 'waive', 'churn', '--write', ...terms)).stderr).toContain('save it as UTF-8');
    expect(readFileSync(policy)).toEqual(bytes);
    expect((await runHere(['waive', 'churn', '--write', ...terms])).stderr).toContain('needs a policy file');
  });
});

test.for<[string[], RegExp]>([
  [['waive', ...terms], /Name a model/],
  [['waive', 'churn', '--all', ...terms], /not both/],
  [['waive', 'churn', '--reason', 'r', '--expires', '1d'], /--by/],
  [['waive', 'churn', '--by', 'b', '--expires', '1d'], /--reason/],
  [['waive', 'churn', ...signed], /--expires/],
  [['waive', 'churn', ...terms, '--by', ' '], /author .* must not be empty/],
  [['waive', 'churn', ...terms, '--reason', 'a\u001b[2J'], /plain text/],
  [['waive', 'churn', ...terms, '--reason', 'a'.repeat(501)], /longer than 500/],
  [['waive', 'churn', ...terms, '--expires', '2020-01-01'], /has passed/],
  [['waive', 'churn', ...terms, '--expires', '0'], /has passed/],
  [['waive', 'churn', ...terms, '--expires', '01/02/2999'], /must be a date/],
  [['waive', 'churn', ...terms, '--expires', '99999999w'], /must be a date/],
  [['waive', 'churn', ...terms, '--rule', 'pie'], /matches; open are pii\/column at snowflake:raw#amount/],
  [['waive', 'churn', ...terms, '--subject', 'snowflake:raw'], /No finding or gap/],
  [['waive', 'churn', ...terms, '--subject', ''], /No finding or gap/],
  [['waive', 'fraud', ...terms], /nothing to waive/],
  [['waive', 'chrun', ...terms], /did you mean churn/],
  [['waive', 'churn', ...terms, '--store'], /cannot be used with/],
  [['override', ...signed], /Name a model/],
  [['override', 'churn', '--by', 'dana'], /--reason/],
  [['override', 'churn', ...signed, '--expires', '8d'], /7d at most/],
  [['override', 'churn', 'fraud', ...signed], /nothing to override: the verdict on mlflow:fraud is pass/],
])('refusal %#: $1', async ([args, message]) => {
  const { run, text } = project();
  const result = await run([...blocked, ...model(fraud, [column(mart, 'contact')])], ...args, '--write');
  expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  expect(text()).toBe('extends: default\n');
});

describe('adding to a policy', () => {
  const added = (text: string) => addEntries(text, 'waivers', [{ by: 'new' }]);

  test.for([
    ['# Only this', '# Only this\nwaivers:\n  - by: new'],
    ['a:   1 # one\n# end\n', 'a:   1 # one\n# end\n\nwaivers:\n  - by: new\n'],
    ['---\n  a: 1\n...\n', '---\n  a: 1\n\n  waivers:\n    - by: new\n...\n'],
    ['waivers:\n- by: old # why\n\n# Next\na: 1\n', 'waivers:\n- by: old # why\n- by: new\n\n# Next\na: 1\n'],
    ['waivers:\n    - {by: old}\na: 1', 'waivers:\n    - {by: old}\n    - by: new\na: 1'],
    ['waivers:\n  - by: >\n      old\n', 'waivers:\n  - by: >\n      old\n  - by: new\n'],
    ['waivers:\n#  - by: old\na: 1\n', 'waivers:\n  - by: new\n#  - by: old\na: 1\n'],
    ['waivers: # none\na:  1\n', 'waivers: # none\n  - by: new\na:  1\n'],
    ['waivers: [] # none\r\na:  1\r\n', 'waivers: # none\r\n  - by: new\r\na:  1\r\n'],
    ['waivers: ~\ra:  1\r', 'waivers:\r  - by: new\ra:  1\r'],
    ['waivers: [{by: old},]\n', 'waivers: [{by: old}, {"by":"new"},]\n'],
    ['{\n  "a": 1\n}\n', '{\n  "a": 1, "waivers": [{"by":"new"}]\n}\n'],
    ['{"waivers": []}', '{"waivers": [{"by":"new"}]}'],
    ['# One\nwaivers:\n  by: old # why\n', '# One\nwaivers:\n  - by: old # why\n  - by: new\n'],
    ['<<: { waivers: [{ by: old }] }\n', '<<: { waivers: [ { by: old } ] }\nwaivers:\n  - by: old\n  - by: new\n'],
  ])('%j', ([before, wanted]) => {
    expect(added(before!)).toBe(wanted);
  });

  test('a list that another key shares is left alone', () => {
    expect(added('waivers: &both\n  - by: old\nother: *both\n')).toBeUndefined();
  });
});

describe('override', () => {
  async function overridden(records = blocked, ...args: string[]) {
    const own = project();
    expect((await own.run(records, 'override', 'churn', '--write', ...signed, ...args)).code).toBe(0);
    return own;
  }

  test('check exits with 0, and every format still shows the block, with who, why and until when', async () => {
    const { run, check, audit } = await overridden();
    const now = after(0);
    const [report, plain] = [await check(blocked, '--now', now), await project().check(blocked, '--now', now)];
    expect(report).toMatchObject({ code: 0, verdict: 'block', models: plain.models });
    expect(report.overrides).toMatchObject([{ model: churn, status: 'applied', by: 'dana', uncovered: [] }]);
    expect(Date.parse(report.overrides[0]!.expires) - Date.parse(report.overrides[0]!.granted)).toBe(4 * HOUR);
    expect(audit()).toMatchObject([{ kind: 'override', by: 'dana', target: churn, reason: 'Assessed: see #12' }]);

    const [text, markdown] = [
      await run(blocked, 'check', 'churn'),
      await run(blocked, 'check', 'churn', '--format', 'markdown'),
    ];
    expect(text.stdout).toMatch(/^BLOCK .*overridden by dana until \d{4}-.* UTC.*Assessed: see #12/s);
    expect(markdown.stdout).toMatch(
      /^## ⛔ regate: block \(overridden\).*overridden by dana.*see `#12`.*### Blocking/s,
    );

    const proposals = async (own: typeof check) =>
      (await own(blocked, '--write-back', 'dry-run')).proposals?.filter(
        ({ aspectName }) => aspectName === 'globalTags',
      );
    expect(await proposals(check)).toEqual(await proposals(project().check));
    expect(JSON.stringify(await proposals(check))).toContain('regate:blocked');
  });

  test('it holds from when it was granted until it expires, and the report then says so', async () => {
    const { run, check } = await overridden();
    const { expires } = (await check(blocked)).overrides[0]!;
    expect((await check(blocked, '--now', new Date(Date.parse(expires) - 1).toISOString())).code).toBe(0);
    expect(await check(blocked, '--now', expires)).toMatchObject({ code: 1, overrides: [{ status: 'expired' }] });
    expect((await run(blocked, 'check', 'churn', '--now', expires)).stdout).toMatch(/does not count: it expired at/);
    expect(await check(blocked, '--now', after(-HOUR))).toMatchObject({ code: 1, overrides: [] });
    expect(await check([...base, deprecated(raw)], '--now', expires)).toMatchObject({ code: 1, overrides: [] });
    expect(await check(base)).toMatchObject({ code: 0, overrides: [] });
  });

  test('it covers no later finding or gap, and no other model', async () => {
    const { run, check } = await overridden();
    const worse = [...blocked, deprecated(raw)];
    expect(await check(worse)).toMatchObject({
      code: 1,
      overrides: [{ status: 'outgrown', uncovered: [{ rule: 'deprecation', subject: raw }] }],
    });
    expect((await run(worse, 'check', 'churn')).stdout).toContain(
      'does not cover deprecation/deprecated at snowflake:raw',
    );
    expect((await check(model(churn))).code).toBe(3);
    expect((await check([...blocked, ...model(fraud, [column(mart, 'spend')])])).code).toBe(1);
    expect(await check([...blocked, ...model(fraud)])).toMatchObject({ code: 3, verdict: 'block' });

    await run(worse, 'override', 'churn', '--write', ...signed, '--expires', '1h');
    expect(await check(worse)).toMatchObject({ code: 0, overrides: [{ status: 'applied' }] });
  });

  test('it covers an unknown verdict, and a stricter threshold if told of it, but no finding that became graver', async () => {
    expect(await (await overridden(model(churn))).check(model(churn))).toMatchObject({ code: 0, verdict: 'unknown' });
    const ownerless = without(base, churn, 'ownership');
    const { check, text } = await overridden(ownerless, '--fail-on', 'medium');
    expect(await check(ownerless, '--fail-on', 'medium')).toMatchObject({ code: 0, verdict: 'block' });
    expect((await project(`${text()}rules: { ownership: { severity: high } }`).check(ownerless)).code).toBe(1);
  });

  const failed = (name: string, table: string) => [
    assertion(`urn:li:assertion:${name}`, table),
    assertionRun(`urn:li:assertion:${name}`, table, 'FAILURE', Date.now() - HOUR),
  ];

  test('it covers what a root cause hid when it was granted, and nothing that has gone wrong behind it since', async () => {
    const first = [...base, ...failed('a', raw)];
    const both = [...first, ...failed('b', mart)];
    const { check } = await overridden(first);
    expect((await check(first)).code).toBe(0);
    expect(await check(both)).toMatchObject({
      code: 1,
      models: [{ findings: [{ subject: raw }] }],
      overrides: [{ status: 'outgrown', uncovered: [{ subject: mart }] }],
    });
    const wider = await overridden(both);
    for (const records of [both, [...base, ...failed('b', mart)]]) expect((await wider.check(records)).code).toBe(0);
  });

  test.each([
    ['assertion', (name: string) => failed(name, raw)],
    ['incident', (name: string) => [incident(name, [raw])]],
  ])('it covers no further %s on the same table', async (_, fault) => {
    const { check } = await overridden([...base, ...fault('a'), ...fault('b')]);
    expect(await check([...base, ...fault('b')])).toMatchObject({ code: 0, verdict: 'block' });
    expect(await check([...base, ...fault('b'), ...fault('c')])).toMatchObject({
      code: 1,
      overrides: [{ status: 'outgrown' }],
    });
  });

  test('it cannot be made a lasting one by hand', async () => {
    const edited = (await overridden()).text().replace(/expires: .*/, 'expires: 2999-01-01');
    expect(await project(edited).run(blocked, 'check', 'churn')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/policy.yaml:\d+: breakGlass.0.expires: .* 7d at most/),
    });
  });
});
