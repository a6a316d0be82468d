import { randomUUID } from 'node:crypto';
import { together } from '../util/loop.ts';
import { LeaseLost, type State } from './state.ts';

/** How long a killed holder is waited for. */
const LAPSES_AFTER_MS = 10_000;
const RENEW_EVERY_MS = 2000;

export async function holderOf(state: State, lease: string): Promise<string | undefined> {
  const [holder] = await state.run<[string | null]>([['GET', state.key('lock', lease)]]);
  return holder ?? undefined;
}

/** Work that one process does at a time, however many run its role. */
export class Lease {
  /** Refuses every access once another process has taken over, so that a holder who was paused can spoil nothing. */
  readonly state: State;
  readonly #unfenced: State;
  readonly #lock: { name: string; holder: string; lapsesAfterMs: string };

  constructor(state: State, name: string) {
    this.#unfenced = state;
    this.#lock = { name, holder: randomUUID(), lapsesAfterMs: `${LAPSES_AFTER_MS}` };
    this.state = state.fencedBy(name, this.#lock.holder);
  }

  /** Undefined if another process is at it, or takes over. The work's signal fires then, and with `stop`. */
  async hold<T>(
    work: (signal: AbortSignal) => Promise<T>,
    stop: AbortSignal = new AbortController().signal,
  ): Promise<T | undefined> {
    if ((await this.#unfenced.script('take-lease', this.#lock)) !== 'taken') return undefined;
    let result: T | undefined;
    let renewals: NodeJS.Timeout | undefined;
    let end = (): void => {};
    const renewing = new Promise<void>((resolve, reject) => {
      end = resolve;
      renewals = setInterval(() => void this.state.script('take-lease', this.#lock).catch(reject), RENEW_EVERY_MS);
    });
    try {
      await together(stop, [async (signal) => void (result = await work(signal).finally(end)), () => renewing]);
      return result;
    } catch (error) {
      if (error instanceof LeaseLost) return undefined;
      throw error;
    } finally {
      clearInterval(renewals);
      await this.#unfenced.script('release-lease', this.#lock);
    }
  }
}
