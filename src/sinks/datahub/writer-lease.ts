import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { z } from 'zod';
import { printable } from '../../core/support/text.ts';
import type { Gms, StoredEntity } from '../../datahub/gms/client.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import { replacement, stampOf } from '../../datahub/writes/change.ts';
import { noteProblem } from '../../store/outputs.ts';
import type { State } from '../../store/state.ts';
import {
  noteProbation,
  noteRival,
  noteWriterHeld,
  openWriterRecord,
  setStandingBy,
} from '../../store/writer-record.ts';

// Two installations with one prefix would undo each other's writes for ever, so DataHub holds the name of the one that
// may write. It has no heartbeat, since an idle watcher writes nothing:
//
// - An installation that has never held the lease takes it at once. That is how a wiped or replaced watcher takes over.
// - If the older one is alive, it takes the lease back, and the younger one stands by.
// - Now and then the younger one takes the lease and waits. If the older one does not take it back, it has gone.

const ASPECT = 'dataProcessInstanceProperties';
const PROBLEM = 'writes rival';

/** How old an answer may be before a write, while another installation is about, and otherwise. */
const MAX_AGE_MS = { writing: 1000, contested: 5000, idle: 60_000 };
const STANDBY_MS = 120_000;
const PROBATION_MS = 30_000;
/** Longer than a rival that is alive leaves between two attempts. */
const RIVAL_REMEMBERED_MS = 240_000;

const storedLease = z.object({
  customProperties: z.object({ holder: z.string(), host: z.string(), rivalHost: z.string().optional() }),
  created: z.object({ time: z.number() }),
});

/** A run, because every release has the type, and the token may already write runs. */
export function writerLeaseUrn(prefix: string): string {
  return `urn:li:dataProcessInstance:${prefix}-writer`;
}

interface Position {
  mayWrite: boolean;
  /** The host of the other installation, if there is one. */
  rival?: string;
}

/** Decides whether this installation is the one that writes under its prefix. */
export class WriterLease {
  readonly #state: State;
  readonly #gms: Gms;
  readonly #log: Logger;
  #position: Position = { mayWrite: true };
  #checkedAt = -Infinity;
  #hasWarned = false;

  constructor(state: State, gms: Gms, log: Logger) {
    this.#state = state;
    this.#gms = gms;
    this.#log = log;
  }

  /** Call it in every round, also an idle one: a rival takes silence for death. */
  async mayWrite(purpose: 'writing' | 'idle'): Promise<boolean> {
    const isContested = purpose === 'idle' && this.#position.rival !== undefined;
    if (Date.now() < this.#checkedAt + MAX_AGE_MS[isContested ? 'contested' : purpose]) return this.#position.mayWrite;
    try {
      await this.#report(await this.#contend());
    } catch (error) {
      if (!(error instanceof GmsError)) throw error;
      // A lease that cannot be kept must not stop the writes themselves, so the last answer stands.
      if (!error.isTransient && !this.#hasWarned)
        this.#log.warn(
          `Cannot keep ${writerLeaseUrn(this.#state.name)}, so another installation with this prefix would go unnoticed: ${error.message}`,
        );
      this.#hasWarned ||= !error.isTransient;
    }
    this.#checkedAt = Date.now();
    return this.#position.mayWrite;
  }

  async #contend(attemptsLeft = 2): Promise<Position> {
    const state = this.#state;
    const own = await openWriterRecord(state);
    const { id } = own;
    const urn = writerLeaseUrn(state.name);
    const [entity = { urn, aspects: new Map() }] = await this.#gms.get('dataProcessInstance', [urn], [ASPECT]);
    const lease = storedLease.safeParse(entity.aspects.get(ASPECT)?.value).data;
    const { holder, host, rivalHost } = lease?.customProperties ?? {};
    const now = Date.now();
    // A time further ahead than was ever set comes from a clock that has since been put back.
    const isAhead = (time: number | undefined, maxMs: number): boolean =>
      time !== undefined && now < time && time <= now + maxMs;

    if (holder === id) {
      if (!own.hasHeld) await noteWriterHeld(state);
      if (isAhead(own.probationEndsAt, PROBATION_MS)) return { mayWrite: false, rival: own.rival };
      const isRecent = Math.abs(now - (lease?.created.time ?? 0)) < RIVAL_REMEMBERED_MS;
      return { mayWrite: true, rival: isRecent ? rivalHost : undefined };
    }
    const rival = own.hasHeld ? host : undefined;
    const isYounger = rival !== undefined && holder !== undefined && holder < id;
    if (isYounger && own.retryAt === undefined) await noteRival(state, rival, now + STANDBY_MS);
    if (isYounger && (own.retryAt === undefined || isAhead(own.retryAt, STANDBY_MS))) return { mayWrite: false, rival };

    // This also fails if Redis has been wiped meanwhile, so that a stale id never displaces its successor.
    await noteProbation(state, isYounger ? now + PROBATION_MS : 0);
    if (!(await this.#take(entity, { holder: id, host: hostname(), rivalHost: isYounger ? undefined : rival })))
      return attemptsLeft > 0 ? this.#contend(attemptsLeft - 1) : this.#position;
    await noteWriterHeld(state);
    return { mayWrite: !isYounger, rival };
  }

  /** False if someone else wrote it first. */
  async #take(
    entity: StoredEntity,
    customProperties: z.output<typeof storedLease>['customProperties'],
  ): Promise<boolean> {
    const prefix = this.#state.name;
    const created = stampOf({ settings: { prefix, kinds: [] }, now: Date.now() });
    const name = `${prefix}: the installation that writes`;
    try {
      await this.#gms.propose([replacement(entity, ASPECT, { name, customProperties, created })]);
      return true;
    } catch (error) {
      if (error instanceof GmsError && error.isConflict) return false;
      throw error;
    }
  }

  async #report(position: Position): Promise<void> {
    const state = this.#state;
    const [problem, before] = [position, this.#position].map((each) => problemOf(each, state.name));
    const isFirst = this.#checkedAt === -Infinity;
    this.#position = position;
    if (problem === undefined && before === undefined && !isFirst) return;
    await setStandingBy(state, !position.mayWrite);
    await noteProblem(state, PROBLEM, problem);
    if (problem === before) return;
    if (problem === undefined)
      this.#log.info('The other installation with this prefix has gone, and this one writes to DataHub.');
    else this.#log.error(problem);
  }
}

function problemOf({ mayWrite, rival }: Position, prefix: string): string | undefined {
  if (rival === undefined) return undefined;
  const outcome = mayWrite ? 'This one is the older, and goes on' : 'That one is the older, so this one writes nothing';
  return `Another installation, on ${printable(rival)}, also writes to DataHub with the prefix ${prefix}. ${outcome}. Stop one, or give it another prefix.`;
}
