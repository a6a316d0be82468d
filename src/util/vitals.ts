import { reasonOf } from '../core/support/errors.ts';

/** Longer than a step that waits out GMS's longest Retry-After twice. */
const USUAL_PATIENCE_S = 300;

export interface Problem {
  part: string;
  /** `stalled`: it has work, and neither gets on nor says why. `failing`: it is trying, and something else refuses. */
  kind: 'stalled' | 'failing';
  message: string;
  since: number;
}

/** How one part of a process is getting on. */
export class Pulse {
  readonly #part: string;
  #silentSeconds = 0;
  #problem?: Problem;

  constructor(part: string) {
    this.#part = part;
  }

  get problem(): Problem | undefined {
    return this.#problem;
  }

  /** It has done some work, or has seen that there is none. */
  beat(): void {
    this.#silentSeconds = 0;
    this.#problem = undefined;
  }

  fail(error: unknown): void {
    this.#report('failing', reasonOf(error));
  }

  stall(message: string): void {
    this.#report('stalled', message);
  }

  /** Counted in ticks and not by the clock, so that a machine that slept does not wake up stalled. */
  tick(): void {
    if (++this.#silentSeconds >= USUAL_PATIENCE_S) this.stall(`no progress for ${USUAL_PATIENCE_S} s`);
  }

  #report(kind: Problem['kind'], message: string): void {
    this.#silentSeconds = 0;
    this.#problem = { part: this.#part, kind, message, since: this.#problem?.since ?? Date.now() };
  }
}

/** The parts of this process on which verdicts depend. Health checks read it. */
export class Vitals {
  readonly #pulses = new Set<Pulse>();

  get problems(): Problem[] {
    return [...this.#pulses].flatMap(({ problem }) => problem ?? []);
  }

  /** Watches a part until the signal. It must beat or fail now and then. */
  watch(part: string, signal: AbortSignal): Pulse {
    const pulse = new Pulse(part);
    if (!signal.aborted) this.#pulses.add(pulse);
    signal.addEventListener('abort', () => this.#pulses.delete(pulse), { once: true });
    return pulse;
  }

  /** Once a second. */
  tick(): void {
    for (const pulse of this.#pulses) pulse.tick();
  }
}
