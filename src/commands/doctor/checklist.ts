import { formatDuration } from '../../core/support/duration.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { scrub } from '../../core/support/secrets.ts';

export type CheckStatus = 'ok' | 'warn' | 'fail' | 'skipped';

export interface Outcome {
  status: CheckStatus;
  /** What was found and, unless all is well, what to do about it. */
  message: string;
}

export interface CheckResult extends Outcome {
  id: string;
}

/** Gives a plain sentence when all is well, and throws to fail. */
export type Check = () => string | Outcome | Promise<string | Outcome>;

export const warning = (message: string): Outcome => ({ status: 'warn', message });
export const failure = (message: string): Outcome => ({ status: 'fail', message });
export const skipped = (message: string): Outcome => ({ status: 'skipped', message });

/** The checks of one part. None can end the run or hold it up. */
export class Checklist {
  readonly results: CheckResult[] = [];
  readonly #part: string;
  readonly #limitMs: number;

  constructor(part: string, limitMs: number) {
    this.#part = part;
    this.#limitMs = limitMs;
  }

  /** Whether the checks that rest on this one can go on. */
  async run(name: string, check: Check): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<Outcome>((resolve) => {
      const message = `No answer within ${formatDuration(this.#limitMs)}; check the address, and any firewall or proxy on the way.`;
      timer = setTimeout(() => resolve(failure(message)), this.#limitMs);
    });
    const given = await Promise.race([Promise.resolve().then(check), late])
      .catch((error: unknown) => failure(reasonOf(error)))
      .finally(() => clearTimeout(timer));
    const outcome: Outcome = typeof given === 'string' ? { status: 'ok', message: given } : given;
    this.note(name, outcome);
    return outcome.status !== 'fail';
  }

  /** Reads a part's settings, and is silent if they are good. */
  async settle<T>(read: () => T | Promise<T>): Promise<{ settings: T } | undefined> {
    try {
      return { settings: await read() };
    } catch (error) {
      this.note('settings', failure(reasonOf(error)));
      return undefined;
    }
  }

  skip(names: readonly string[], blocker: string): void {
    for (const name of names) this.note(name, skipped(`Needs ${blocker}.`));
  }

  note(name: string, { status, message }: Outcome): void {
    this.results.push({ id: `${this.#part}.${name}`, status, message: scrub(message) });
  }
}
