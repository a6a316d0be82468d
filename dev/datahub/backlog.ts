/** Work that GMS does after it has answered. */
export class Backlog {
  readonly #pending = new Set<Promise<void>>();
  readonly #cancellations = new Set<() => void>();

  /** Nobody is left to hear of a failure: in GMS it would reach a log or the failed-proposal topic. */
  add(delayMs: number, work: () => Promise<unknown>): void {
    const task = this.#wait(delayMs)
      .then(work)
      .catch(() => {})
      .then(() => void this.#pending.delete(task));
    this.#pending.add(task);
  }

  /** Waits for what is pending now, but not for the work that it adds. */
  async drain(): Promise<void> {
    await Promise.all(this.#pending);
  }

  cancel(): void {
    for (const cancel of this.#cancellations) cancel();
  }

  #wait(delayMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const cancel = (): void => {
        clearTimeout(timer);
        reject(new Error('Cancelled'));
      };
      const timer = setTimeout(() => {
        this.#cancellations.delete(cancel);
        resolve();
      }, delayMs);
      this.#cancellations.add(cancel);
    });
  }
}
