import pLimit from 'p-limit';
import type { Audit, Decision, Proposal, WriteReport } from '../../core/gate/audit.ts';
import { getOrCreate } from '../../core/support/collections.ts';
import { reasonOf } from '../../core/support/errors.ts';
import type { AspectSource, Gms } from '../../datahub/gms/client.ts';
import { bisect, isForbidden } from '../../datahub/gms/refusals.ts';
import type { Change, Situation, Target, Wanted, WriteKind } from '../../datahub/writes/change.ts';
import { decisionOn, failureOf, skipsIn } from '../../datahub/writes/decisions.ts';
import { guarded } from '../../datahub/writes/guard.ts';
import type { Run } from '../../datahub/writes/runs.ts';
import { changesFor, readTargets } from '../../datahub/writes/targets.ts';
import { Writer, isMissing } from '../../datahub/writes/writer.ts';
import { writeReportOf } from '../../reports/write-back.ts';
import { auditTo } from '../../sinks/audit.ts';

const CONCURRENT_TARGETS = 8;
const FORBIDDEN = "DataHub does not let regate read it; give the token's user the privilege VIEW_ENTITY_PAGE on it.";

/** Makes changes at once and records each decision, for the commands that run once. With no GMS to write to, it is a dry run. */
export class OneOffWriter {
  readonly decisions: Decision[] = [];
  readonly #source: AspectSource;
  readonly #writer?: Writer;
  readonly #audit: Audit;
  readonly #definitions = new Map<string, Promise<Proposal[]>>();

  constructor(source: AspectSource, gms: Gms | undefined, audit: Audit, warn: (message: string) => void) {
    this.#source = source;
    this.#writer = gms && new Writer(gms, warn);
    this.#audit = audit;
  }

  /** Nothing is written unless the audit log can be. A dry run, which changes nothing, goes on without. */
  static async open(
    source: AspectSource,
    gms: Gms | undefined,
    { file, by, warn }: { file: string; by: string; warn: (message: string) => void },
  ): Promise<OneOffWriter> {
    const audit = auditTo({ file }, by);
    try {
      await audit([]);
      return new OneOffWriter(source, gms, audit, warn);
    } catch (error) {
      if (gms) throw error;
      warn(reasonOf(error));
      return new OneOffWriter(source, gms, auditTo({}, by), warn);
    }
  }

  get isDryRun(): boolean {
    return this.#writer === undefined;
  }

  /** Its proposals are in the order of sending: the definitions that were missing come first. */
  async report(): Promise<WriteReport> {
    const made = this.decisions.filter(({ outcome }) => outcome === 'done' || outcome === 'dry-run');
    return writeReportOf(this.isDryRun, this.decisions, [
      ...(await Promise.all(this.#definitions.values())).flat(),
      ...made.flatMap(({ proposals = [] }) => proposals),
    ]);
  }

  /** A target that the token may not read is recorded as a failure and left out, so that it holds up no other. */
  async read(
    urns: readonly string[],
    kinds: readonly WriteKind[],
    claims?: ReadonlyMap<string, Wanted['claims']>,
  ): Promise<Target[]> {
    const { results, refused } = await bisect(urns, isForbidden, (some) =>
      readTargets(this.#source, new Map(some.map((urn) => [urn, { claims: claims?.get(urn) ?? new Map() }])), kinds),
    );
    const failure = { kind: 'all', outcome: 'failed', summary: 'read what is there', reason: FORBIDDEN } as const;
    await this.record([...refused.keys()].map((target) => ({ ...failure, target })));
    return results;
  }

  async reconcile(situations: readonly Situation[]): Promise<void> {
    const all = await pLimit(CONCURRENT_TARGETS).map(situations, async (first) => {
      const situation = { ...first };
      const decisions = skipsIn(situation);
      for (const change of changesFor(situation)) {
        const decision = await this.#decide(
          situation.entity.urn,
          { ...change, proposals: guarded(change, situation.entity) },
          async (writer) => {
            const { sent, entity } = await writer.apply(situation, change.key);
            situation.entity = entity;
            return sent;
          },
        );
        decisions.push(...decision);
      }
      await this.#audit(decisions);
      return decisions;
    });
    for (const decisions of all) this.decisions.push(...decisions);
  }

  /** One that an earlier attempt has written is left as it is. */
  async create(runs: readonly Run[]): Promise<void> {
    const all = await pLimit(CONCURRENT_TARGETS).map(runs, async ({ urn, change }) => {
      const [first] = change.proposals;
      if (first && !(await isMissing(this.#source, first).catch(() => true))) return [];
      return this.#decide(urn, change, (writer) => writer.create(urn, change).then(() => change));
    });
    await this.record(all.flat());
  }

  /** Comes before each write, so that the log has it even if the command is killed before it can say how it ended. */
  announce({ kind, target, summary }: Pick<Decision, 'kind' | 'target' | 'summary'>): Promise<void> {
    return this.#audit([{ kind, outcome: 'started', target, summary }]);
  }

  async record(decisions: readonly Decision[]): Promise<void> {
    await this.#audit(decisions);
    for (const decision of decisions) this.decisions.push(decision);
  }

  async #decide(
    target: string,
    change: Change,
    send: (writer: Writer) => Promise<Change | undefined>,
  ): Promise<Decision[]> {
    try {
      for (const definition of change.definitions ?? []) {
        const ifMissing = async (): Promise<Proposal[]> =>
          (await isMissing(this.#source, definition).catch(() => false)) ? [definition] : [];
        await getOrCreate(this.#definitions, definition.entityUrn + definition.aspectName, ifMissing);
      }
      if (!this.#writer) return [decisionOn(target, change, 'dry-run')];
      await this.announce({ ...change, target });
      const sent = await send(this.#writer);
      return sent ? [decisionOn(target, sent, 'done')] : [];
    } catch (error) {
      return [failureOf(target, change, error)];
    }
  }
}
