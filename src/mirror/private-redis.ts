import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SetupError, reasonOf } from '../support/errors.ts';

/** The limit on a socket's path is 104 bytes on macOS and 108 on Linux. */
const LONGEST_SOCKET_PATH = 100;
const START_TIMEOUT_MS = 30_000;

interface PrivateRedis {
  address: string;
  /** Rejects if the server ends before `stop`. */
  ended: Promise<never>;
  stop(): Promise<void>;
}

/**
 * Starts a persistent Redis that listens only on a socket in `folder`. One that is already there,
 * left by a killed watcher or serving another role, is used as it is and left running.
 */
export async function startPrivateRedis(folder: string, program?: string): Promise<PrivateRedis> {
  const socket = join(folder, 'redis.sock');
  if (Buffer.byteLength(socket) > LONGEST_SOCKET_PATH) {
    throw new SetupError(`The path ${folder} is too long to hold a socket; set REGATE_STATE_DIR to a shorter one.`);
  }
  if (await isListening(socket))
    return { address: socket, ended: new Promise(() => {}), stop: () => Promise.resolve() };

  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new SetupError(
      `Cannot create ${folder} (${reasonOf(error)}); set REGATE_STATE_DIR to a folder you can write.`,
    );
  });
  const logFile = join(folder, 'redis.log');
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

  const exited = once(server, 'exit');
  const hasExited = (): boolean => server.exitCode !== null || server.signalCode !== null;
  for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isListening(socket)); await sleep(25)) {
    if (!hasExited() && Date.now() < deadline) continue;
    server.kill();
    const lastWords = (await readFile(logFile, 'utf8').catch(() => '')).trim().split('\n').at(-1);
    throw new SetupError(`The private Redis did not start (${lastWords || 'it logged nothing'}); see ${logFile}.`);
  }

  await untilLoaded(socket);

  let isStopping = false;
  return {
    address: socket,
    ended: exited.then(() =>
      isStopping
        ? new Promise(() => {})
        : Promise.reject(new SetupError(`The private Redis has ended; see ${logFile}.`)),
    ),
    async stop() {
      isStopping = true;
      server.kill('SIGTERM');
      await exited;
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

/** Redis listens before it has read its file, and a large state takes longer to read than connecting waits. */
async function untilLoaded(socket: string): Promise<void> {
  const client = connect(socket).on('error', () => {});
  const closed = new Promise<[]>((resolve) => client.once('close', () => resolve([])));
  try {
    for (; ; await sleep(100)) {
      client.write('PING\r\n');
      const [answer] = (await Promise.race([once(client, 'data'), closed]).catch(() => [])) as [Buffer?];
      if (!answer?.includes('LOADING')) return;
    }
  } finally {
    client.destroy();
  }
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
