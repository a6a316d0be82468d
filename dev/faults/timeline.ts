/** Everything that the runner did and saw, in order. */
export class Timeline {
  readonly #entries: { at: number; text: string }[] = [];

  note(text: string): void {
    this.#entries.push({ at: Date.now(), text });
  }

  /** With the same form of time as the watchers' logs. */
  toString(): string {
    return this.#entries.map(({ at, text }) => `${new Date(at).toISOString()} ${text}\n`).join('');
  }
}
