import { type SpawnOptions, spawn } from 'node:child_process';
import { constants } from 'node:fs';
import { access } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { delimiter, resolve as resolvePath } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { atExit } from './at-exit.ts';

export const loopback = '127.0.0.1';

const keptOutputLength = 4_000;
const startTimeoutMs = 90_000;
const commandTimeoutMs = 15 * 60_000;

export interface Child {
  /** Resolves with the exit code, or with null if the program was killed or never started. */
  ended: Promise<number | null>;
  running(): boolean;
  /** The end of what it printed, on either stream. */
  output(): string;
  kill(): Promise<void>;
}

export interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> {
  /** For a server that must end its own workers, which a SIGKILL would leave running. */
  endSignal?: NodeJS.Signals;
}

/** Starts a program that cannot outlive this process. */
export function startChild(
  command: string,
  args: string[],
  { endSignal = 'SIGKILL', ...options }: ChildOptions,
): Child {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const forget = atExit(() => child.kill(endSignal));
  let output = '';
  let running = true;
  const keep = (text: string): void => {
    output = (output + text).slice(-keptOutputLength);
  };
  child.stdout.setEncoding('utf8').on('data', keep);
  child.stderr.setEncoding('utf8').on('data', keep);
  child.on('error', (error) => keep(error.message));

  const ended = new Promise<number | null>((resolve) => {
    child.once('close', (code) => {
      running = false;
      forget();
      resolve(code);
    });
  });
  return {
    ended,
    running: () => running,
    output: () => output,
    async kill() {
      child.kill(endSignal);
      await ended;
    },
  };
}

/** Runs a program to its end and returns the last of its output. Throws unless it succeeds. */
export async function run(command: string, args: string[], options: ChildOptions = {}): Promise<string> {
  const child = startChild(command, args, options);
  const timer = setTimeout(() => void child.kill(), commandTimeoutMs);
  const code = await child.ended;
  clearTimeout(timer);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} failed:\n${child.output()}`);
  return child.output();
}

/** Waits for a server to come up. One that does not is ended, and its last words are thrown. */
export async function untilReady(
  name: string,
  server: Child,
  isReady: () => boolean,
  timeoutMs = startTimeoutMs,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (server.running() && Date.now() < deadline) {
    if (isReady()) return;
    await sleep(25);
  }
  await server.kill();
  throw new Error(`${name} did not start:\n${server.output()}`);
}

/** The absolute path of the first of these programs that is installed. */
export async function findOnPath(...names: string[]): Promise<string | undefined> {
  const directories = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  for (const candidate of names.flatMap((name) => directories.map((directory) => resolvePath(directory, name)))) {
    const executable = await access(candidate, constants.X_OK).then(
      () => true,
      () => false,
    );
    if (executable) return candidate;
  }
  return undefined;
}

/** Ports that were free a moment ago. All are held at once, so they differ. */
export async function freePorts(count: number): Promise<number[]> {
  const holders = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(
    holders.map(
      (holder) =>
        new Promise<number>((resolve, reject) => {
          holder.once('error', reject).listen(0, loopback, () => resolve((holder.address() as AddressInfo).port));
        }),
    ),
  );
  await Promise.all(holders.map((holder) => new Promise((resolve) => holder.close(resolve))));
  return ports;
}

export interface Restartable {
  restart(whileDown?: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a server whose data outlasts a restart, and goes when it is stopped. */
export async function restartable(start: () => Promise<Child>, data: { remove(): void }): Promise<Restartable> {
  let server = await start();
  return {
    async restart(whileDown) {
      await server.kill();
      await whileDown?.();
      server = await start();
    },
    async stop() {
      await server.kill();
      data.remove();
    },
  };
}
