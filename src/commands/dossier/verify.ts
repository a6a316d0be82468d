import { type KeyObject, createPublicKey, verify } from 'node:crypto';
import { visit } from 'jsonc-parser';
import { z } from 'zod';
import { VERDICTS } from '../../core/gate/report.ts';
import { isRecord } from '../../core/support/collections.ts';
import { parseJson } from '../../core/support/text.ts';
import { DOSSIER_FORMAT, DOSSIER_VERSION, signedBytesOf } from './dossier.ts';
import { keyFingerprint } from './keys.ts';

/** Base64 has several spellings of the same bytes, and only one of them was written. */
const bytes = z
  .string()
  .refine((text) => Buffer.from(text, 'base64').toString('base64') === text)
  .transform((text) => Buffer.from(text, 'base64'));

const sealed = z.object({
  signer: z.object({ algorithm: z.literal('Ed25519'), publicKey: bytes }),
  signature: bytes,
});

/** What is shown of a dossier. Anyone can sign anything with a key of their own, so its shape is not taken on trust. */
const summary = z.object({
  checkedAt: z.iso.datetime(),
  policyHash: z.string(),
  model: z.object({ urn: z.string(), verdict: z.enum(VERDICTS) }),
  waivers: z.array(z.object({ status: z.string() })),
  overrides: z.array(z.object({ status: z.string(), by: z.string() })),
});

export type Verification =
  | { outcome: 'verified'; fingerprint: string; summary: z.output<typeof summary> }
  | { outcome: 'refused'; problem: string };

/** The signature covers what the JSON says. White space, escapes and the order of keys are free. */
export function verifyDossier(text: string, trusted: readonly KeyObject[]): Verification {
  try {
    return examine(text, trusted);
  } catch (error) {
    if (error instanceof RangeError) return refused('it is nested too deeply to be a dossier');
    throw error;
  }
}

function examine(text: string, trusted: readonly KeyObject[]): Verification {
  const value = parseJson(text);
  if (value === undefined) return refused('it is not whole JSON, so it is damaged or no dossier');
  if (!isRecord(value) || value['format'] !== DOSSIER_FORMAT) return refused('it is not a file from regate dossier');
  if (value['version'] !== DOSSIER_VERSION)
    return refused(`its version is not ${DOSSIER_VERSION}, so it was edited or needs a newer regate`);
  const ambiguity = ambiguityIn(text);
  if (ambiguity) return refused(`it was edited: ${ambiguity}`);

  const seal = sealed.safeParse(value).data;
  const key = seal && publicKeyOf(seal.signer.publicKey);
  if (!seal || !key) return refused('its signature or its key is missing or damaged');
  if (!verify(null, signedBytesOf(value), key, seal.signature)) return refused('it was edited after it was signed');

  const fingerprint = keyFingerprint(key);
  if (!trusted.some((each) => each.equals(key)))
    return refused(`it was signed with the key ${fingerprint}, which is not one that --key names`);
  const { data } = summary.safeParse(value);
  if (!data) return refused('it is signed, but does not hold what a dossier holds');
  return { outcome: 'verified', fingerprint, summary: data };
}

function refused(problem: string): Verification {
  return { outcome: 'refused', problem };
}

/** What a reader would see but `JSON.parse` drops: the first of two equal keys, and digits that no double holds. */
function ambiguityIn(text: string): string | undefined {
  const open: Set<string>[] = [];
  let found: string | undefined;
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty: (key, _offset, _length, line) => {
      if (open.at(-1)?.has(key)) found ??= `line ${line + 1} repeats a key`;
      open.at(-1)?.add(key);
    },
    onLiteralValue: (literal: unknown, offset, length, line) => {
      if (typeof literal === 'number' && text.slice(offset, offset + length) !== JSON.stringify(literal))
        found ??= `line ${line + 1} has a number that regate did not write`;
    },
  });
  return found;
}

function publicKeyOf(der: Buffer): KeyObject | undefined {
  try {
    const key = createPublicKey({ key: der, format: 'der', type: 'spki' });
    return key.asymmetricKeyType === 'ed25519' ? key : undefined;
  } catch {
    return undefined;
  }
}
