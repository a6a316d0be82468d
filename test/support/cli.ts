import { execFile } from 'node:child_process';
import { QUICK_START, REGATE } from '../../dev/harness/watcher-process.ts';

/** Runs the built command, with none of the developer's own variables. */
export function regate(args: string[], variables: object = {}) {
  const env = { PATH: process.env.PATH, DATAHUB_SKIP_CONFIG: 'true', ...variables };
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(
      process.execPath,
      [...QUICK_START, REGATE, ...args],
      { env, maxBuffer: 2 ** 28 },
      (_, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr }),
    );
  });
}
