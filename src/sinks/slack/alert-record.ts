import { z } from 'zod';
import { alertRecordUrn } from '../../core/facts/own-writes.ts';
import { compareText } from '../../core/support/collections.ts';
import { digestOf } from '../../core/support/digest.ts';
import { SetupError } from '../../core/support/errors.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import { hasPlatformResources } from '../../datahub/gms/platform-resources.ts';
import type { AlertEntry } from '../../store/slack/entry.ts';
import type { Alert, Ledger } from '../../store/slack/ledger.ts';
import { isHeardOf } from './entries.ts';
import {
  type Part,
  RECORD_ASPECT,
  type RecordIndex,
  type RecordedAlert,
  contentOf,
  partProposal,
} from './record-format.ts';

export const NO_ALERT_RECORD =
  'This release of DataHub has no platform resources, so alerts are not recorded in it; if Redis loses its state, Slack gets one summary of what is open.';
const TRUSTED_FOR_MS = 60_000;

const index = z.object({ toldAt: z.number(), digests: z.record(z.string(), z.string()) });

export interface Recorded {
  toldAt: number;
  alerts: Alert[];
  /** The models that have had a verdict other than `unknown`. */
  conclusive: string[];
}

/** A copy in DataHub of what Slack has been told, so that a lost Redis neither repeats an alert nor drops one. */
export class AlertRecord {
  readonly #gms: Gms;
  readonly #prefix: string;
  #support = { isThere: false, until: 0 };

  constructor(gms: Gms, prefix: string) {
    this.#gms = gms;
    this.#prefix = prefix;
  }

  /** Asked again now and then, since DataHub may be upgraded. */
  async isSupported(): Promise<boolean> {
    if (Date.now() >= this.#support.until)
      this.#support = { isThere: await hasPlatformResources(this.#gms), until: Date.now() + TRUSTED_FOR_MS };
    return this.#support.isThere;
  }

  async index(): Promise<RecordIndex | undefined> {
    const [content] = await this.#read(['index']);
    return index.safeParse(content).data;
  }

  /** Undefined unless all of it is there, as it was written. */
  async read(): Promise<Recorded | undefined> {
    if (!(await this.isSupported())) return undefined;
    const { toldAt, digests } = (await this.index()) ?? {};
    if (toldAt === undefined || !digests) return undefined;
    const parts = Object.keys(digests) as Part[];
    const contents = await this.#read(parts);
    if (parts.some((part, i) => contents[i] === undefined || digestOf(contents[i]) !== digests[part])) return undefined;
    const alerts = contents.filter((_, i) => parts[i] !== 'models').flat() as RecordedAlert[];
    return {
      toldAt,
      alerts: alerts.map(({ concerns, ...alert }) => ({ ...alert, entries: new Map(concerns) })),
      conclusive: (contents[parts.indexOf('models')] ?? []) as string[],
    };
  }

  /** Writes those of the parts that differ, with the index, in one transaction. Returns the URNs written. */
  async save(ledger: Ledger, parts: readonly Part[], toldAt: number, before?: RecordIndex): Promise<string[]> {
    const digests = { ...before?.digests };
    const proposals = [];
    for (const part of parts) {
      const content = part === 'models' ? await ledger.conclusiveModels() : recordable(await ledger.alertsIn(part));
      const digest = content.length > 0 ? digestOf(content) : undefined;
      if (digest !== digests[part]) proposals.push(partProposal(part, content, this.#prefix));
      digests[part] = digest;
    }
    if (proposals.length === 0 && before?.toldAt === toldAt) return [];

    proposals.push(partProposal('index', { toldAt, digests }, this.#prefix));
    await this.#gms.propose(proposals);
    if (JSON.stringify(await this.index()) !== JSON.stringify({ toldAt, digests }))
      throw new SetupError('DataHub accepted the record of alerts but did not store it.');
    return proposals.map(({ entityUrn }) => entityUrn);
  }

  async #read(parts: readonly Part[]): Promise<unknown[]> {
    const urns = parts.map((part) => alertRecordUrn(part, this.#prefix));
    const entities = await this.#gms.get('platformResource', urns, [RECORD_ASPECT]);
    return urns.map((urn) => contentOf(entities.find((entity) => entity.urn === urn)));
  }
}

/** Without people's names and addresses, and with its keys in one order, so that an equal one is not written again. */
function asHeard({
  trail,
  severity,
  message,
  fix,
  told,
  toldSeverity,
  isUnsure,
  hiddenBy,
  context,
}: AlertEntry): AlertEntry {
  const where = context && { route: context.route, deployments: context.deployments, owners: [] };
  return {
    trail,
    severity,
    message,
    fix,
    standing: told,
    told,
    toldSeverity,
    isUnsure,
    hiddenBy,
    since: 0,
    context: where,
  };
}

function recordable(alerts: readonly Alert[]): RecordedAlert[] {
  const recorded = alerts.map(({ entries, ...alert }): RecordedAlert => {
    const heard = [...entries]
      .filter(([, entry]) => isHeardOf(entry) && entry.ending !== 'moved')
      .sort(([a], [b]) => compareText(a, b));
    return { ...alert, concerns: heard.map(([model, entry]) => [model, asHeard(entry)]) };
  });
  // Through JSON, so that its digest is that of what is read back.
  return JSON.parse(JSON.stringify(recorded.filter(({ concerns }) => concerns.length > 0))) as RecordedAlert[];
}
