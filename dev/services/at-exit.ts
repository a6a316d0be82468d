import { rmSync } from 'node:fs';
import { constants } from 'node:os';

const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const cleanups = new Set<() => void>();
let listening = false;

/** Registers a synchronous cleanup for when this process exits or is told to. Returns a function that withdraws it. */
export function atExit(cleanup: () => void): () => void {
  if (!listening) {
    listening = true;
    process.on('exit', cleanUp);
    // First in line, so that a `once` listener has not yet been removed when they are counted.
    for (const signal of signals) process.prependListener(signal, () => onSignal(signal));
  }
  cleanups.add(cleanup);
  return () => void cleanups.delete(cleanup);
}

/** Removes a directory when this process exits, unless `remove` or `keep` is called first. */
export function disposable(directory: string): { remove(): void; keep(): void } {
  // A server that was just killed may still be writing into it.
  const erase = (): void => rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  const keep = atExit(erase);
  return {
    keep,
    remove() {
      keep();
      erase();
    },
  };
}

function cleanUp(): void {
  // Newest first: a server is ended before its directory goes.
  for (const cleanup of [...cleanups].reverse()) cleanup();
  cleanups.clear();
}

function onSignal(signal: (typeof signals)[number]): void {
  cleanUp();
  // Listening turned off the default, which is to exit. Any other listener decides that for itself.
  if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
}
