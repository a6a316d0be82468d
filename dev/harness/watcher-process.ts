import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { parseJson } from '../../src/core/support/text.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import { atExit } from '../services/at-exit.ts';

export const REGATE = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

/** A process that lives for seconds spends more on optimising its code than that gives back. */
export const QUICK_START = ['--no-opt', '--liftoff-only'];

export interface LogLine {
  level: number;
  msg: string;
  [detail: string]: unknown;
}

export interface ProcessOptions {
  /** In place of this checkout's build. */
  program?: string;
  nodeFlags?: string[];
  /** Told of each line as it is logged. */
  onLog?: (line: LogLine) => void;
}

/** The built `regate watch`, as a process of its own. */
export class WatcherProcess {
  /** Every line of its standard output. */
  readonly diffs: Diff[] = [];
  readonly logs: LogLine[] = [];
  readonly exitCode: Promise<number | null>;
  readonly #child: ChildProcess;
  #isRunning = true;

  /** It gets only the given variables, so that a developer's own cannot point it at a real DataHub or Slack. */
  constructor(args: string[], variables: Record<string, string | undefined>, options: ProcessOptions = {}) {
    const { program = REGATE, nodeFlags = [], onLog } = options;
    const child = spawn(process.execPath, [...nodeFlags, program, 'watch', ...args], {
      env: { PATH: process.env['PATH'], DATAHUB_SKIP_CONFIG: 'true', ...variables },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#child = child;
    const forget = atExit(() => child.kill('SIGKILL'));
    createInterface(child.stdout).on('line', (line) => {
      // A kill can cut the last line short.
      const diff: unknown = child.killed ? parseJson(line) : JSON.parse(line);
      if (diff) this.diffs.push(diff as Diff);
    });
    createInterface(child.stderr).on('line', (text) => {
      const line = (parseJson(text) ?? { level: 60, msg: text }) as LogLine;
      this.logs.push(line);
      onLog?.(line);
    });
    this.exitCode = once(child, 'close').then(([code]) => {
      this.#isRunning = false;
      forget();
      return code as number | null;
    });
  }

  get isRunning(): boolean {
    return this.#isRunning;
  }

  get errors(): string[] {
    return this.logs.filter(({ level }) => level >= 50).map(({ msg }) => msg);
  }

  /** Where it serves its health checks, once it has said so. */
  get url(): string | undefined {
    return this.logs.map(({ url }) => url).find((url) => typeof url === 'string');
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** For SIGSTOP and SIGCONT. */
  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.#child.kill(signal);
    return this.exitCode;
  }
}
