import type { Logger } from 'pino';
import { ALERT_RECORD_PARTS, alertRecordUrn } from '../../facts/own-writes.ts';
import { DueSet } from '../../mirror/due-set.ts';
import { Lease } from '../../mirror/lease.ts';
import { beginRebuild } from '../../mirror/rebuild.ts';
import { type State, StateLost } from '../../mirror/state.ts';
import { reasonOf } from '../../support/errors.ts';
import { FailureLog, Fatal, backoff } from '../../support/loop.ts';
import type { Audit } from '../audit-entry.ts';
import { type Sink, noteProblem } from '../sink.ts';
import type { AlertRecord } from './alert-record.ts';
import { Ledger } from './ledger.ts';
import type { Part } from './record-format.ts';

const LONGEST_BACKOFF_MS = 30_000;
const CONTENT_PARTS = ALERT_RECORD_PARTS.filter((part) => part !== 'index');

/** Keeps the record in DataHub equal to the ledger. It is an output of its own, so that GMS never delays an alert. */
export function recordKeeper(shared: State, record: AlertRecord, audit: Audit, log: Logger): Sink {
  const name = 'alert-record';
  const lease = new Lease(shared, name);
  const { state } = lease;
  const [ledger, unsaved] = [new Ledger(state), new DueSet(state, 'slack:unsaved')];
  const failureLog = new FailureLog(log);
  let failures = 0;
  let retryAt = 0;

  const save = async (): Promise<number> => {
    const [[restoredUpTo, told, toldBeforeLoss]] = await state.run<[(string | null)[]]>([
      ['HMGET', state.key('meta'), 'restoredUpTo', 'toldAt', 'toldBeforeLoss'],
    ]);
    // An empty ledger must not replace the record that is to fill it.
    if (restoredUpTo === null) return Infinity;
    const claim = await unsaved.claim(CONTENT_PARTS.length, 0);
    if (claim.members.length === 0) return Infinity;
    // The parts claimed must be just those that changed up to `told`.
    const [toldSince] = await state.run([['HGET', state.key('meta'), 'toldAt']]);
    if (toldSince !== told) return 0;

    const before = await record.index();
    // DataHub knows of a later alert than Redis does, and no rebuild has reckoned with it.
    if (before && before.toldAt > Math.max(Number(told), Number(toldBeforeLoss))) {
      await beginRebuild(state, { isRewound: true, toldAt: before.toldAt });
      throw new StateLost();
    }
    const written = await record.save(ledger, before ? (claim.members as Part[]) : CONTENT_PARTS, Number(told), before);
    const target = alertRecordUrn('index', state.name);
    if (written.length > 0)
      await audit([{ kind: 'alertRecord', outcome: 'done', target, summary: 'record what Slack has been told' }]);
    await unsaved.settle(claim);
    await noteProblem(state, name, undefined);
    failures = 0;
    return 0;
  };
  const round = (): Promise<number> =>
    save().catch(async (error: unknown) => {
      if (error instanceof Fatal) throw error;
      failureLog.report('Cannot record alerts in DataHub, and will try again', error);
      await noteProblem(state, name, reasonOf(error));
      return (retryAt = Date.now() + backoff(++failures, LONGEST_BACKOFF_MS));
    });
  return {
    name,
    start: () => new DueSet(shared, 'slack:unsaved').mark(CONTENT_PARTS, 0),
    deliver: async () => (Date.now() < retryAt ? retryAt : ((await lease.hold(round)) ?? Infinity)),
  };
}
