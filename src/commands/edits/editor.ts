import { keyAspectOf } from '../../core/facts/aspects.ts';
import type { Decision, Proposal, WriteReport } from '../../core/gate/audit.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { AspectSource, Gms, StoredEntity } from '../../datahub/gms/client.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import { GUARD_ASPECTS, guarded } from '../../datahub/writes/guard.ts';
import { CONTENDED, MAX_CONFLICTS, SILENTLY_SKIPPED } from '../../datahub/writes/writer.ts';
import type { OneOffWriter } from './one-off-writer.ts';

/** A change that a person asked for. Unlike a verdict's writes it is theirs afterwards, and is never taken back. */
export interface Edit {
  kind: 'declaration' | 'owner' | 'label';
  target: string;
  /** What is asked for, in case the target cannot even be read. */
  summary: string;
  aspects: string[];
  /** The target need not exist yet. */
  creates?: boolean;
  /** What is still to be done to the entity as it stands, if anything. */
  pending(entity: StoredEntity): { summary: string; proposals: Proposal[] } | undefined;
}

/** Makes edits and enters each in the audit log. With no GMS to write to, it is a dry run. */
export class Editor {
  readonly #source: AspectSource;
  readonly #gms?: Gms;
  readonly #log: OneOffWriter;

  constructor(source: AspectSource, gms: Gms | undefined, log: OneOffWriter) {
    this.#source = source;
    this.#gms = gms;
    this.#log = log;
  }

  report(): Promise<WriteReport> {
    return this.#log.report();
  }

  /** False if it failed. */
  async make(edit: Edit): Promise<boolean> {
    const decision = await this.#attempt(edit);
    if (decision) await this.#log.record([decision]);
    return decision?.outcome !== 'failed';
  }

  /** If someone writes the same aspect in between, the edit is worked out again from their version. */
  async #attempt(edit: Edit): Promise<Decision | undefined> {
    const { kind, target } = edit;
    let tried: Pick<Decision, 'summary' | 'proposals'> = { summary: edit.summary };
    try {
      for (let conflicts = 0; conflicts <= MAX_CONFLICTS; conflicts++) {
        const entity = await this.#read(edit);
        const change = edit.pending(entity);
        if (!change) return undefined;
        const proposals = edit.creates ? change.proposals : guarded(change, entity);
        tried = { summary: change.summary, proposals };
        if (!this.#gms) return { kind, outcome: 'dry-run', target, ...tried };

        if (conflicts === 0) await this.#log.announce({ kind, target, ...tried });
        if (!(await isAccepted(this.#gms, proposals))) continue;
        if (edit.pending(await this.#read(edit))) throw new SetupError(SILENTLY_SKIPPED);
        return { kind, outcome: 'done', target, ...tried };
      }
      throw new SetupError(CONTENDED);
    } catch (error) {
      return { kind, outcome: 'failed', target, ...tried, reason: reasonOf(error) };
    }
  }

  async #read({ target, aspects, creates }: Edit): Promise<StoredEntity> {
    const type = entityTypeOf(target);
    const [entity] = await this.#source.get(type, [target], [keyAspectOf(type), ...GUARD_ASPECTS, ...aspects]);
    // Any write would bring it back to life.
    if (!entity && !creates && this.#gms) throw new SetupError('It has been erased from DataHub.');
    return entity ?? { urn: target, aspects: new Map() };
  }
}

async function isAccepted(gms: Gms, proposals: Proposal[]): Promise<boolean> {
  try {
    await gms.propose(proposals);
    return true;
  } catch (error) {
    if (error instanceof GmsError && (error.isConflict || /already exists/.test(error.said))) return false;
    throw error;
  }
}
