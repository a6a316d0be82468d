import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { ALERT_RECORD_PARTS, alertRecordUrn } from '../../core/facts/own-writes.ts';
import type { Proposal } from '../../core/gate/audit.ts';
import { SetupError } from '../../core/support/errors.ts';
import type { StoredEntity } from '../../datahub/gms/client.ts';
import { proposal } from '../../datahub/writes/change.ts';
import type { AlertEntry } from '../../store/slack/entry.ts';
import type { Alert } from '../../store/slack/ledger.ts';

// The record is a few platform resources: an index, the causes by the first digit of their ids, and a list of models.

export const RECORD_ASPECT = 'platformResourceInfo';
const FORMAT = 1;
const LARGEST_PART_BYTES = 128 * 2 ** 20;

export type Part = (typeof ALERT_RECORD_PARTS)[number];

export interface RecordIndex {
  /** The record holds all that Slack was told up to this time. */
  toldAt: number;
  /** A digest of each part that is not empty. */
  digests: Partial<Record<Part, string>>;
}

export type RecordedAlert = Omit<Alert, 'entries'> & { concerns: [model: string, entry: AlertEntry][] };

const stored = z.object({ value: z.object({ blob: z.string() }) });
const envelope = z.object({ format: z.number(), content: z.string() });

export function partProposal(part: Part, content: unknown, prefix: string): Proposal {
  const blob = JSON.stringify({ format: FORMAT, content: gzipSync(JSON.stringify(content)).toString('base64') });
  const info = {
    resourceType: 'regateAlertRecord',
    primaryKey: `${prefix}-${part}`,
    value: { blob, contentType: 'JSON' },
  };
  return proposal('UPSERT', alertRecordUrn(part, prefix), RECORD_ASPECT, info);
}

/** Undefined for a part that is missing or damaged. */
export function contentOf(entity: StoredEntity | undefined): unknown {
  let format = FORMAT;
  try {
    const parsed = envelope.parse(JSON.parse(stored.parse(entity?.aspects.get(RECORD_ASPECT)?.value).value.blob));
    format = parsed.format;
    const text = gunzipSync(Buffer.from(parsed.content, 'base64'), { maxOutputLength: LARGEST_PART_BYTES });
    if (format === FORMAT) return JSON.parse(text.toString());
  } catch {
    if (format === FORMAT) return undefined;
  }
  throw new SetupError(`${entity?.urn} is in format ${format}, from a later release of regate.`);
}
