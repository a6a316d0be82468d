import { type KeyObject, createPrivateKey, generateKeyPairSync, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PII, column, columnTagged, deprecated } from '../../dev/harness/estate.ts';
import { signedBytesOf } from '../../src/commands/dossier/dossier.ts';
import { readTrustedKeys } from '../../src/commands/dossier/keys.ts';
import { verifyDossier } from '../../src/commands/dossier/verify.ts';
import { parseJson } from '../../src/core/support/text.ts';
import { runHere } from '../support/cli-here.ts';
import { regate } from '../support/cli.ts';
import { asProposals, churn, healthy, raw, scratchFile } from '../support/gate.ts';

/** Signed by release 0.1.0, and checked with OpenSSL. */
const [VERSION_1, ITS_KEY] = ['test/fixtures/dossier-v1.json', 'test/fixtures/dossier-v1.pub'];
const fixture = readFileSync(VERSION_1, 'utf8');

const pemOf = (key: KeyObject, more = {}) =>
  key.export({ format: 'pem', type: key.type === 'private' ? 'pkcs8' : 'spki', ...more }).toString();
const ours = generateKeyPairSync('ed25519');
const [secret, shared] = [pemOf(ours.privateKey), pemOf(ours.publicKey)];
const metadata = () =>
  scratchFile(
    'in.json',
    JSON.stringify(asProposals([...healthy(Date.now()), columnTagged(raw, 'amount', PII), deprecated(raw)])),
  );
const verify = (text: string | Buffer, ...args: string[]) =>
  runHere(['verify', scratchFile('dossier.json', text), ...args]);

test('a dossier holds the report with its waivers and overrides, and verifies', async () => {
  const sources = ['--from', metadata(), '--policy', scratchFile('policy.yaml', 'extends: default')];
  const grant = ['churn', ...sources, '--write', '--by', 'dana', '--reason', 'Assessed', '--expires', '1d'];
  await runHere(['waive', ...grant, '--rule', 'pii']);
  await runHere(['override', ...grant]);
  const report = JSON.parse((await runHere(['check', 'churn', ...sources, '--format', 'json'])).stdout);

  const { code, stdout } = await runHere(['dossier', 'churn', ...sources, '--key', scratchFile('key.pem', secret)]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    0,
    {
      notice: expect.stringContaining('does not state that the model complies'),
      source: 'files',
      policyHash: report.policyHash,
      model: { ...report.models[0], verdict: 'block' },
      waivers: [{ status: 'active', rule: 'pii', subject: column(raw, 'amount'), by: 'dana' }],
      overrides: [{ status: 'applied', model: churn, covers: [{ rule: 'deprecation' }] }],
    },
  ]);
  expect(await verify(stdout, '--key', scratchFile('key.pub', shared))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^VERIFIED .*Verdict +block.*1 waived; override by dana applied/s),
  });
  expect(await regate(['verify', scratchFile('d.json', stdout), '--key', ITS_KEY])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^NOT VERIFIED .*not one that --key names/),
  });
});

test('version 1 verifies, however its JSON is spelt, against any of several keys', async () => {
  const value = JSON.parse(fixture);
  const ring = scratchFile('ring.pem', `Ours\n${shared}\nThe old one\n${readFileSync(ITS_KEY, 'utf8')}`);
  for (const text of [
    fixture,
    Buffer.from(`\ufeff${fixture.replaceAll('\n', '\r\n')}`, 'utf16le'),
    JSON.stringify(Object.fromEntries(Object.entries(value).reverse())).replace('ë', '\\u00eb'),
  ])
    expect(await verify(text, '--key', ring)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^VERIFIED/) });
});

test('an edit that is signed again is told only by the trusted key, so verify asks for one', async () => {
  const forged = JSON.parse(fixture);
  forged.model.verdict = 'pass';
  forged.signer.publicKey = shared.split('\n')[1];
  forged.signature = sign(null, signedBytesOf(forged), createPrivateKey(secret)).toString('base64');
  expect(await verify(JSON.stringify(forged))).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('with --key'),
  });
  expect((await verify(JSON.stringify(forged), '--key', ITS_KEY)).code).toBe(1);
});

test.for<[string, string | RegExp, string, RegExp]>([
  ['a value', '"verdict": "block"', '"verdict": "pass"', /edited after/],
  ['a repeated key', '"verdict": "block"', '"verdict": "pass", "verdict": "block"', /repeats a key/],
  ['a repeated key in disguise', '"verdict": "block"', '"verdic\\u0074": "pass", "verdict": "block"', /repeats a key/],
  ['an added key', '{', '{ "approved": true,', /edited after/],
  ['an added key beside the signer', '"algorithm"', '"name": "Audit", "algorithm"', /edited after/],
  ['an added __proto__', '{', '{ "__proto__": {},', /edited after/],
  ['a number that is written as null', ': null', ': 1e999', /a number/],
  ['digits that are rounded away', '"version": 1', '"version": 1.00000000000000000001', /a number/],
  ['a comment', '{', '{ /* approved */', /not whole JSON/],
  ['another spelling of the signature', /=="\n}/, '"\n}', /missing or damaged/],
  ['no signature', /,\s*"signature": ".*"/, '', /missing or damaged/],
  ['another version', '"version": 1', '"version": 2', /newer regate/],
  ['deep nesting', '{', `{ "a": ${'['.repeat(50_000)}${']'.repeat(50_000)},`, /nested too deeply/],
])('it detects %s', async ([, from, to, problem]) => {
  expect(await verify(fixture.replace(from, to), '--key', ITS_KEY)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(problem),
  });
});

test('any edit of the text is refused, unless the JSON still says the same', async () => {
  const trusted = await readTrustedKeys(ITS_KEY);
  const original = JSON.parse(fixture);
  const character = fc.constantFrom(...'aA0 -_+/=",:{}[]\\\në'.split(''));
  const place = fc.noBias(fc.nat(fixture.length - 1));
  let wellFormed = 0;
  fc.assert(
    fc.property(place, fc.nat(3), fc.string({ unit: character, maxLength: 2 }), (at, removed, inserted) => {
      const edited = fixture.slice(0, at) + inserted + fixture.slice(at + removed);
      const value = parseJson(edited);
      if (isDeepStrictEqual(value, original)) return;
      if (value !== undefined) wellFormed++;
      expect(verifyDossier(edited, trusted).outcome).toBe('refused');
    }),
    { seed: 7, numRuns: 400 },
  );
  expect(wellFormed).toBeGreaterThan(100);
});

test('every value is signed: none can be changed or taken out', async () => {
  const trusted = await readTrustedKeys(ITS_KEY);
  const dossier = JSON.parse(fixture);
  const passed: string[] = [];
  const attempt = (parent: Record<string, unknown>) => {
    for (const [key, value] of Object.entries(parent)) {
      for (const other of [undefined, 'other']) {
        parent[key] = other;
        const text = JSON.stringify(dossier);
        if (verifyDossier(text, trusted).outcome !== 'refused') passed.push(key);
      }
      parent[key] = value;
      if (value && typeof value === 'object') attempt(value as Record<string, unknown>);
    }
  };
  attempt(dossier);
  expect([passed, verifyDossier(JSON.stringify(dossier), trusted).outcome]).toEqual([[], 'verified']);
});

test.for([secret.replaceAll('\n', '\r\n'), secret.replaceAll('\n', ' '), JSON.stringify(secret), shared + secret])(
  'a key is read as a secret store leaves it: %#',
  async (text) => {
    const { stdout } = await runHere(['dossier', 'churn', '--from', metadata(), '--key', scratchFile('key', text)]);
    expect(verifyDossier(stdout, [ours.publicKey]).outcome).toBe('verified');
  },
);

test.for<[string, string, RegExp]>([
  ['a public key', shared, /signing needs the private one/],
  ['two keys', secret + secret, /several private keys/],
  ['another type', pemOf(generateKeyPairSync('x25519').privateKey), /type x25519/],
  ['an encrypted key', pemOf(ours.privateKey, { cipher: 'aes-128-cbc', passphrase: 'pass' }), /is encrypted/],
  ["OpenSSH's form", secret.replaceAll('PRIVATE', 'OPENSSH PRIVATE'), /marked OPENSSH PRIVATE KEY/],
  ['a key cut short', secret.slice(0, -10), /cut short/],
  ['a damaged key', secret.replace('MC4C', ''), /is damaged/],
  ['no key', '', /openssl genpkey/],
])('it signs nothing with %s, and does not show it', async ([, text, message]) => {
  const result = await runHere(['dossier', 'churn', '--from', metadata(), '--key', scratchFile('key', text)]);
  expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toContain(secret.split('\n')[1]!.slice(-20));
});

test('a key given in place of its file is not printed', async () => {
  for (const key of [secret, secret.split('\n')[1]!])
    expect((await runHere(['dossier', 'churn', '--key', key])).stderr).toBe(
      'regate: --key takes the name of a file, not a key.\n',
    );
});

test('what is signed is canonical JSON, so that any other tool can verify it', () => {
  const text = '{"\uFB33":1E21,"\u{1F600}":"\\u000F/","9":[4.50,-0],"10":{"b":null,"__proto__":1},"signature":"x"}';
  expect(signedBytesOf(JSON.parse(text)).toString()).toBe(
    '{"10":{"__proto__":1,"b":null},"9":[4.5,0],"\u{1F600}":"\\u000f/","\uFB33":1e+21}',
  );
});
