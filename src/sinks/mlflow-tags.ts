import type { Logger } from 'pino';
import type { Audit } from '../core/gate/audit.ts';
import { printable } from '../core/support/text.ts';
import { type TagChange, type Tags, type VerdictTags, isOursToMake, tagChanges } from '../mlflow/verdict-tags.ts';
import { LogPosition } from '../store/log-position.ts';
import { noteInstallation, readMlflowTags, storeMlflowTags } from '../store/mlflow-tags.ts';
import { noteProblem } from '../store/outputs.ts';
import type { State } from '../store/state.ts';
import { installationOf } from '../store/stored-identity.ts';
import { readSummaries } from '../store/summaries.ts';
import { isStandingBy } from '../store/writer-record.ts';
import { FailureLog } from '../util/loop.ts';
import { type FleetRound, fleetFollower } from './fleet-follower.ts';
import type { Waits } from './hold.ts';
import type { Sink } from './sink.ts';

const NAME = 'mlflow-tags';
const VERSIONS_PER_ROUND = 200;
/** Someone may edit a tag, and MLflow copies them with a version. */
const SEARCH_EVERY_MS = 600_000;
const SEARCH_IN_DOUBT_EVERY_MS = 15_000;
const RETRY_REFUSED_AFTER_MS = 600_000;

interface TagSinkOptions {
  state: State;
  tags: VerdictTags;
  waits: Waits;
  audit: Audit;
  log: Logger;
}

/** Keeps the tags on MLflow's versions equal to the verdicts, and takes them off a version that leaves the scope. */
export function mlflowTagSink({ state: shared, tags, waits, audit, log }: TagSinkOptions): Sink {
  const failures = new FailureLog(log);
  /** When each change that is owed may be made, and why it was last refused. */
  let held = new Map<string, { until: number; refusal?: string }>();
  let searchedAt = 0;
  const idOf = ({ key, after }: TagChange): string => `${key} ${after?.verdict}`;
  const isDue = (change: TagChange, now: number): boolean => (held.get(idOf(change))?.until ?? 0) <= now;

  const reconcile = async (state: State): Promise<FleetRound> => {
    const now = Date.now();
    if (await new LogPosition(state).isFirstLoadRunning()) return { nextAt: now + 1000, isSettled: false };
    if (await isStandingBy(state)) return { nextAt: now + 60_000, isSettled: true };
    const installation = await installationOf(state);
    const own = await noteInstallation(state, installation);
    const wanted = tags.wanted(await readSummaries(state), installation);
    const present = await readMlflowTags<Tags>(state);
    let differences = tagChanges(present, wanted);
    // Another installation may have put a worse verdict there since, or have taken one away.
    const isInDoubt = differences.some((change) =>
      isOursToMake(change, own) ? !change.isWorse && isDue(change, now) : change.after,
    );
    if (now >= searchedAt + (isInDoubt ? SEARCH_IN_DOUBT_EVERY_MS : SEARCH_EVERY_MS)) {
      const found = await tags.present();
      await storeMlflowTags(
        state,
        tagChanges(present, found).map(({ key, after }) => [key, after]),
      );
      differences = tagChanges(found, wanted);
      searchedAt = now;
    }
    const changes = differences.filter((change) => isOursToMake(change, own));
    const clash = differences.find((change) => change.after && !isOursToMake(change, own));
    await noteProblem(state, `${NAME} installations`, clash && describeClash(clash));
    held = new Map(
      changes.map((change) => [
        idOf(change),
        held.get(idOf(change)) ?? { until: now + (change.isWorse ? waits.worse : waits.better) },
      ]),
    );
    const due = changes.filter((change) => isDue(change, now)).slice(0, VERSIONS_PER_ROUND);
    const outcomes = await Promise.allSettled(due.map((change) => write(state, change)));
    const outage = outcomes.find((outcome) => outcome.status === 'rejected');
    // A write that got no answer may have been made all the same.
    if (outage) searchedAt = 0;
    if (outage) throw outage.reason;
    const searchAt = searchedAt + (clash ? SEARCH_IN_DOUBT_EVERY_MS : SEARCH_EVERY_MS);
    const owed = [...held.values()];
    await noteProblem(state, `${NAME} versions`, owed.find(({ refusal }) => refusal)?.refusal);
    return {
      nextAt: owed.reduce((soonest, { until }) => Math.min(soonest, until), searchAt),
      isSettled: owed.every(({ refusal }) => refusal),
    };
  };

  const describeClash = (change: TagChange): string =>
    `${printable(change.before?.installation ?? '')} also tags ${tags.decisionOn(change).target}, and the worse verdict stays; give each installation a prefix, or run regate clean if that one is gone`;

  const write = async (state: State, change: TagChange): Promise<void> => {
    const decision = await tags.write(change);
    const isRepeat = decision.outcome === 'failed' && held.get(idOf(change))?.refusal !== undefined;
    if (!isRepeat) await audit([decision]);
    if (decision.outcome === 'failed') {
      failures.report('Cannot tag a version in MLflow', decision.reason);
      held.set(idOf(change), { until: Date.now() + RETRY_REFUSED_AFTER_MS, refusal: decision.reason });
    } else {
      await storeMlflowTags(state, [[change.key, change.after]]);
      held.delete(idOf(change));
    }
  };

  return fleetFollower(shared, { name: NAME, follows: ['summariesVersion'], log }, reconcile);
}
