import type { Logger } from 'pino';
import type { State } from '../store/state.ts';
import { type FleetVersions, noteFleetRound, readFleetVersions } from '../store/summaries.ts';
import { LeasedRounds } from './leased-rounds.ts';
import type { Sink } from './sink.ts';

/** A round reads a summary of every model, so a burst of verdicts must not start one each. */
const MIN_BETWEEN_ROUNDS_MS = 1000;
const MAX_BACKOFF_MS = 30_000;

export interface FleetRound {
  /** When it has work even if nothing changes. */
  nextAt: number;
  /** Nothing is held back or left to send. */
  isSettled: boolean;
}

interface FollowerOptions {
  name: string;
  follows: readonly (keyof FleetVersions)[];
  log: Logger;
}

/** An output that compares the whole fleet with what it has delivered, whenever that has changed. */
export function fleetFollower(
  shared: State,
  { name, follows, log }: FollowerOptions,
  reconcile: (fenced: State) => Promise<FleetRound>,
): Sink {
  const rounds = new LeasedRounds(shared, {
    name,
    failure: `Cannot deliver to ${name}`,
    maxBackoffMs: MAX_BACKOFF_MS,
    log,
  });
  let last = { seen: '', nextAt: 0, restUntil: 0 };
  const round = async (versions: FleetVersions, seen: string): Promise<number> => {
    try {
      const { nextAt, isSettled } = await reconcile(rounds.state);
      last = { seen, nextAt, restUntil: Date.now() + MIN_BETWEEN_ROUNDS_MS };
      await noteFleetRound(rounds.state, name, isSettled ? versions : undefined, follows);
      await rounds.succeeded();
      return Math.max(nextAt, last.restUntil);
    } catch (error) {
      return rounds.failed(error);
    }
  };
  return {
    name,
    start: () => noteFleetRound(shared, name, undefined, follows),
    async deliver() {
      if (Date.now() < last.restUntil) return last.restUntil;
      const versions = await readFleetVersions(shared);
      const seen = follows.map((field) => versions[field]).join();
      return seen === last.seen && Date.now() < last.nextAt ? last.nextAt : rounds.run(() => round(versions, seen));
    },
  };
}
