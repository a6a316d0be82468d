import { type KeyObject, createPublicKey, sign } from 'node:crypto';
import { stringify as canonicalJson } from 'safe-stable-stringify';
import type { CheckReport } from '../../core/gate/check-models.ts';
import type { CitedWaiver, ModelReport } from '../../core/gate/report.ts';
import { VERSION } from '../../util/version.ts';
import { derOf } from './keys.ts';

// The file that `dossier` writes, as docs/formats.md describes it. Every later release has to verify what this one wrote.

export const DOSSIER_FORMAT = 'regate-dossier';
export const DOSSIER_VERSION = 1;

export const NOTICE =
  "A dossier records what the catalog said of a model's data, and the verdict under one policy. " +
  'It does not state that the model complies with any law or standard.';

type Circumstances = Pick<CheckReport, 'source' | 'checkedAt' | 'baselinesConsulted' | 'policyHash' | 'failOn'>;

export interface Dossier extends Circumstances, Pick<CheckReport, 'overrides'> {
  format: typeof DOSSIER_FORMAT;
  version: number;
  notice: string;
  release: string;
  model: ModelReport;
  /** One for each finding or gap that a waiver covers, or did. */
  waivers: (CitedWaiver & { status: 'active' | 'expired'; rule: string; kind: string; subject: string })[];
  /** The key is the Base64 of its PEM form. */
  signer: { algorithm: 'Ed25519'; publicKey: string };
  /** Of all the rest. */
  signature: string;
}

export function signDossier(report: CheckReport, model: ModelReport, privateKey: KeyObject): Dossier {
  const { source, checkedAt, baselinesConsulted, policyHash, failOn } = report;
  const unsigned: Omit<Dossier, 'signature'> = {
    format: DOSSIER_FORMAT,
    version: DOSSIER_VERSION,
    notice: NOTICE,
    release: VERSION,
    source,
    checkedAt,
    baselinesConsulted,
    policyHash,
    failOn,
    model,
    waivers: [...model.findings, ...model.gaps].flatMap(({ rule, kind, subject, waiver, expiredWaiver }) => {
      const cited = waiver ?? expiredWaiver;
      return cited ? { ...cited, status: waiver ? 'active' : 'expired', rule, kind, subject } : [];
    }),
    overrides: report.overrides.filter((override) => override.model === model.urn),
    signer: { algorithm: 'Ed25519', publicKey: derOf(createPublicKey(privateKey)).toString('base64') },
  };
  return { ...unsigned, signature: sign(null, signedBytesOf(unsigned), privateKey).toString('base64') };
}

export function signedBytesOf(dossier: object): Buffer {
  const unsigned: object = { ...dossier, signature: undefined };
  return Buffer.from(canonicalJson(unsigned));
}
