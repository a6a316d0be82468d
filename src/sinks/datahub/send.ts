import type { Logger } from 'pino';
import type { Audit, Decision } from '../../core/gate/audit.ts';
import { distinctBy } from '../../core/support/collections.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import { Gms } from '../../datahub/gms/client.ts';
import { GmsError } from '../../datahub/gms/http.ts';
import type { Change } from '../../datahub/writes/change.ts';
import { failureOf } from '../../datahub/writes/decisions.ts';
import { Writer } from '../../datahub/writes/writer.ts';
import { invalidate } from '../../store/changes.ts';
import { countFailure } from '../../store/outputs.ts';
import { StartedWrites } from '../../store/started-writes.ts';
import { State } from '../../store/state.ts';
import { FailureLog, Fatal, backoff } from '../../util/loop.ts';
import { MAX_BACKOFF_MS, type TargetPlan, type Write, decisionFor } from './plan.ts';

interface SenderOptions {
  state: State;
  gms: Gms;
  audit: Audit;
  log: Logger;
}

/** Sends the writes that are due in one round, audits them, and notes in each plan how they went. */
export class Sender {
  readonly #options: SenderOptions;
  readonly #writer: Writer;
  readonly #started: StartedWrites;
  readonly #failures: FailureLog;

  constructor(options: SenderOptions) {
    this.#options = options;
    this.#writer = new Writer(options.gms, (message) => options.log.warn(message));
    this.#started = new StartedWrites(options.state, options.audit);
    this.#failures = new FailureLog(options.log);
  }

  async send(plans: readonly TargetPlan[]): Promise<void> {
    if (plans.length === 0) return;
    await this.#started.recover(plans.map(urnOf));
    const owed = plans.filter(({ due }) => due.length > 0);
    const written = owed.filter((plan) => plan.due.some(({ urn }) => urn === urnOf(plan))).map(urnOf);
    try {
      // An incident may first have to be taken off an erased model, and there are few of them.
      const many = owed.filter((plan) => entityTypeOf(urnOf(plan)) !== 'incident');
      if (many.length > 1)
        await this.#noting(
          many.map((plan) => [plan, plan.due]),
          () => this.#sendTogether(many),
        );
      await Promise.all(
        owed.map(async (plan) => {
          for (const write of plan.due.splice(0))
            await this.#noting([[plan, [write]]], () => this.#sendAlone(plan, write));
        }),
      );
    } finally {
      // Should a write's own event be lost, the mirror would not see someone undo it.
      if (written.length > 0) await invalidate(this.#options.state, written);
    }
  }

  /** What does not go through stays due. */
  async #sendTogether(plans: readonly TargetPlan[]): Promise<void> {
    const done: [TargetPlan, Write, Change][] = [];
    let tried: { plan: TargetPlan; writes: Write[] }[] = [];
    try {
      tried = plans.map((plan) => ({ plan, writes: plan.due.filter(({ records }) => records) }));
      const runs = tried.flatMap(({ plan, writes }) => writes.map((write) => ({ ...write, plan, write })));
      for (const { plan, write } of await this.#writer.createTogether(runs)) done.push([plan, write, write.change]);

      // Two changes to one aspect were worked out from the same version of it, so the second must wait.
      const aspectOf = ({ change }: Write): string => change.proposals[0]?.aspectName ?? '';
      tried = plans
        .map((plan) => ({
          plan,
          writes: distinctBy(
            plan.due.filter(({ records }) => !records),
            aspectOf,
          ),
        }))
        .filter(({ writes }) => writes.length > 0);
      const sent = await this.#writer.applyTogether(
        tried.map(({ plan, writes }) => ({ situation: plan.situation, changes: writes.map(({ change }) => change) })),
      );
      for (const { plan, writes } of tried) {
        for (const write of writes) {
          const change = sent.get(write.change);
          if (change) done.push([plan, write, change]);
        }
      }
    } catch (error) {
      if (error instanceof Fatal) throw error;
      // Nobody knows which of them were made. Any other failure came before sending, and will come again for its cause alone.
      if (error instanceof GmsError)
        await this.#fail(
          tried.flatMap(({ plan, writes }) => writes.map((write) => [plan, write] as const)),
          error,
        );
    }
    await this.#succeed(done);
  }

  async #sendAlone(plan: TargetPlan, write: Write): Promise<void> {
    const { situation } = plan;
    try {
      const { sent, entity } = write.records
        ? await this.#writer
            .create(write.urn, write.change)
            .then(() => ({ sent: write.change, entity: situation.entity }))
        : await this.#writer.apply(situation, write.change.key);
      situation.entity = entity;
      if (sent) await this.#succeed([[plan, write, sent]]);
    } catch (error) {
      if (error instanceof Fatal) throw error;
      await this.#fail([[plan, write]], error);
    }
  }

  async #succeed(done: readonly (readonly [TargetPlan, Write, sent: Change])[]): Promise<void> {
    const { audit, log } = this.#options;
    const decisions = done.map(([plan, write, sent]) => decisionFor(plan.situation.entity, write.urn, sent, 'done'));
    await audit(decisions);
    for (const { kind, target, summary } of decisions) log.info({ kind, target, summary }, `Wrote ${kind}.`);
    for (const [plan, write] of done) {
      plan.due = plan.due.filter((each) => each !== write);
      plan.delivery.recorded = write.records ?? plan.delivery.recorded;
    }
  }

  async #fail(failed: readonly (readonly [TargetPlan, Write])[], error: unknown): Promise<void> {
    const { state, audit } = this.#options;
    const news: Decision[] = [];
    for (const [plan, write] of failed) {
      const { urn, change, pending } = write;
      this.#failures.report(`Cannot write ${change.kind}, and will try again`, error, { target: urnOf(plan) });
      const failure = failureOf(urn, change, error);
      if (failure.reason !== pending.error) news.push(failure);
      const failures = (pending.failures ?? 0) + 1;
      const delay = Math.max(backoff(failures, MAX_BACKOFF_MS), error instanceof GmsError ? error.retryAfterMs : 0);
      const retryAt = Date.now() + delay;
      plan.due = plan.due.filter((each) => each !== write);
      plan.delivery.pending[change.key] = { ...pending, failures, retryAt, error: failure.reason };
      plan.nextAt = Math.min(plan.nextAt, retryAt);
    }
    await countFailure(state, 'writes');
    await audit(news);
  }

  #noting(writes: readonly (readonly [TargetPlan, readonly Write[]])[], send: () => Promise<void>): Promise<void> {
    const decisions = writes.map(([plan, some]) => {
      const { entity } = plan.situation;
      return [entity.urn, some.map(({ urn, change }) => decisionFor(entity, urn, change, 'done'))] as const;
    });
    return this.#started.during(new Map(decisions), send);
  }
}

function urnOf({ situation }: TargetPlan): string {
  return situation.entity.urn;
}
