import type { Logger } from 'pino';
import { ALERT_RECORD_PARTS, alertRecordUrn } from '../../core/facts/own-writes.ts';
import type { Audit } from '../../core/gate/audit.ts';
import { DueSet } from '../../store/due-set.ts';
import { beginRebuild } from '../../store/rebuild.ts';
import { Ledger } from '../../store/slack/ledger.ts';
import { SlackProgress } from '../../store/slack/progress.ts';
import { StartedWrites } from '../../store/started-writes.ts';
import { type State, StateLost } from '../../store/state.ts';
import { isStandingBy } from '../../store/writer-record.ts';
import { LeasedRounds } from '../leased-rounds.ts';
import type { Sink } from '../sink.ts';
import { type AlertRecord, NO_ALERT_RECORD } from './alert-record.ts';
import type { Part } from './record-format.ts';

const MAX_BACKOFF_MS = 30_000;
const CONTENT_PARTS = ALERT_RECORD_PARTS.filter((part) => part !== 'index');

/** Keeps the record in DataHub equal to the ledger. It is an output of its own, so that GMS never delays an alert. */
export function recordKeeper(shared: State, record: AlertRecord, audit: Audit, log: Logger): Sink {
  const name = 'alert-record';
  const failure = 'Cannot record alerts in DataHub';
  const rounds = new LeasedRounds(shared, { name, failure, maxBackoffMs: MAX_BACKOFF_MS, log });
  const { state } = rounds;
  const [ledger, unsaved] = [new Ledger(state), new DueSet(state, 'slack:unsaved')];
  const progress = new SlackProgress(state);
  let hasWarned = false;

  const save = async (): Promise<number> => {
    const { restoredUpTo, toldAt = 0, toldBeforeLoss, isRecordStale } = await progress.position();
    // An empty ledger must not replace the record that is to fill it.
    if (restoredUpTo === undefined) return Infinity;
    const claim = await unsaved.claim(CONTENT_PARTS.length, 0);
    if (claim.members.length === 0) return Infinity;
    // The parts claimed must be just those that changed up to `toldAt`.
    if (((await progress.position()).toldAt ?? 0) !== toldAt) return 0;

    const isSupported = await record.isSupported();
    if (!isSupported && !hasWarned) log.warn(NO_ALERT_RECORD);
    hasWarned = !isSupported;
    if (!isSupported || (await isStandingBy(state))) {
      await progress.setRecordStale(true);
      await unsaved.settle(claim);
      await rounds.succeeded();
      return 0;
    }
    const before = await record.index();
    // DataHub knows of a later alert than Redis does, and no rebuild has reckoned with it.
    if (before && before.toldAt > Math.max(toldAt, toldBeforeLoss)) {
      await beginRebuild(state, { isRewound: true, toldAt: before.toldAt });
      throw new StateLost();
    }
    const parts = before && !isRecordStale ? (claim.members as Part[]) : CONTENT_PARTS;
    const target = alertRecordUrn('index', state.name);
    const write = { kind: 'alertRecord', target, summary: 'record what Slack has been told' };
    const started = new StartedWrites(state, audit);
    await started.recover([target]);
    await started.during(new Map([[target, [write]]]), async () => {
      const written = await record.save(ledger, parts, toldAt, before);
      if (written.length > 0) await audit([{ ...write, outcome: 'done' }]);
    });
    if (isRecordStale) await progress.setRecordStale(false);
    await unsaved.settle(claim);
    await rounds.succeeded();
    return 0;
  };
  return {
    name,
    start: () => new DueSet(shared, 'slack:unsaved').mark(CONTENT_PARTS, 0),
    deliver: () => rounds.run(() => save().catch((error: unknown) => rounds.failed(error))),
  };
}
