const BAR_WIDTH = 30;
const ERASE_LINE = '\r\u001b[K';
const REPORT_EVERY_MS = 5000;

type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'write'>;

/** A bar on a terminal. Anywhere else, a report now and then. */
export class Progress {
  readonly #stream: Terminal;
  readonly #report: (line: string) => void;
  #reportedAt = Date.now();
  #bar = '';

  constructor(stream: Terminal, report: (line: string) => void) {
    this.#stream = stream;
    this.#report = report;
  }

  show(label: string, done: number, total?: number): void {
    const count = total === undefined ? `${done}` : `${done}/${total}`;
    if (this.#stream.isTTY) {
      const filled = total ? Math.round(BAR_WIDTH * Math.min(done / total, 1)) : 0;
      this.#bar = `${'█'.repeat(filled).padEnd(BAR_WIDTH, '░')} ${label} ${count}`;
      this.#stream.write(ERASE_LINE + this.#bar);
    } else if (Date.now() - this.#reportedAt >= REPORT_EVERY_MS) {
      this.#reportedAt = Date.now();
      this.#report(`${label} ${count}`);
    }
  }

  /** Prints a line above the bar. */
  write(line: string): void {
    this.#stream.write(this.#bar ? ERASE_LINE + line + this.#bar : line);
  }

  end(): void {
    if (this.#bar) this.#stream.write(ERASE_LINE);
    this.#bar = '';
  }
}
