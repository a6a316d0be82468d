import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { SetupError, reasonOf } from '../core/support/errors.ts';

/** The limit on a socket's path is 104 bytes on macOS and 108 on Linux. */
const MAX_SOCKET_PATH = 100;
const START_TIMEOUT_MS = 30_000;
/** Each process that depends on the server holds one connection of this name. */
const USER = 'regate-user';

interface PrivateRedis {
  address: string;
  isStartedHere: boolean;
  /** Rejects if the server ends before `leave`, whoever started it. */
  ended: Promise<never>;
  /** The last process to leave stops the server. */
  leave(options: { mayStop: boolean }): Promise<void>;
}

/**
 * Starts a persistent Redis that listens only on a socket in `folder`. One that is already there,
 * left by a killed watcher or serving another role, is used as it is.
 */
export async function startPrivateRedis(folder: string, program?: string): Promise<PrivateRedis> {
  const socket = join(folder, 'redis.sock');
  if (Buffer.byteLength(socket) > MAX_SOCKET_PATH) {
    throw new SetupError(`The path ${folder} is too long to hold a socket; set REGATE_STATE_DIR to a shorter one.`);
  }
  const logFile = join(folder, 'redis.log');
  if (await isListening(socket)) return attach(socket, logFile);

  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new SetupError(
      `Cannot create ${folder} (${reasonOf(error)}); set REGATE_STATE_DIR to a folder you can write.`,
    );
  });
  const settings = {
    port: '0',
    unixsocket: socket,
    unixsocketperm: '700',
    dir: folder,
    appendonly: 'yes',
    save: '',
    logfile: logFile,
  };
  const server = await spawnFirstFound(
    program ? [program] : ['redis-server', 'valkey-server'],
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]),
  );

  const hasExited = (): boolean => server.exitCode !== null || server.signalCode !== null;
  for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isListening(socket)); await sleep(25)) {
    if (!hasExited() && Date.now() < deadline) continue;
    server.kill();
    const lastWords = (await readFile(logFile, 'utf8').catch(() => '')).trim().split('\n').at(-1);
    throw new SetupError(`The private Redis did not start (${lastWords || 'it logged nothing'}); see ${logFile}.`);
  }

  return attach(socket, logFile, server);
}

async function attach(socket: string, logFile: string, child?: ChildProcess): Promise<PrivateRedis> {
  const hasEnded = new SetupError(`The private Redis has ended; see ${logFile}.`);
  // It is ready only once Redis has read its file, however long that takes.
  const client = new Redis(socket, {
    connectionName: USER,
    lazyConnect: true,
    retryStrategy: null,
    maxLoadingRetryTime: 100,
  });
  const closed = new Promise((resolve) => client.on('error', () => {}).once('end', resolve));
  await client.connect().catch(() => Promise.reject(hasEnded));

  let isLeaving = false;
  const ended = closed.then(() => (isLeaving ? new Promise<never>(() => {}) : Promise.reject(hasEnded)));
  // A command notices the end by its own connection, and does not listen here.
  ended.catch(() => {});
  return {
    address: socket,
    isStartedHere: child !== undefined,
    ended,
    async leave({ mayStop }) {
      isLeaving = true;
      try {
        // The name goes first, so that of two that leave at once at least one sees no other.
        await client.client('SETNAME', '');
        const isLast = !String(await client.client('LIST')).includes(` name=${USER} `);
        if (isLast && mayStop) await client.shutdown();
      } catch {
        // A server that stops closes the connection without an answer.
      } finally {
        client.disconnect();
        // It outlives this process if another is still using it.
        child?.unref();
      }
    },
  };
}

async function spawnFirstFound(programs: string[], args: string[]): Promise<ChildProcess> {
  for (const program of programs) {
    // In a process group of its own, or Ctrl-C would end it while the watcher is still draining.
    const child = spawn(program, args, { stdio: 'ignore', detached: true });
    if (
      await once(child, 'spawn').then(
        () => true,
        () => false,
      )
    )
      return child;
  }
  throw new SetupError(
    `REDIS_URL is not set and ${programs.join(' or ')} cannot be started; set it, or install Redis (apt install redis-server, or brew install redis).`,
  );
}

async function isListening(socket: string): Promise<boolean> {
  const client = connect(socket);
  try {
    await once(client, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    client.destroy();
  }
}
