import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { fromCondaForge } from './cache.ts';
import { findOnPath } from './processes.ts';

let found: Promise<string> | undefined;

async function findHelm(): Promise<string> {
  const installed = await findOnPath('helm');
  const prefix = installed ? undefined : await fromCondaForge('helm', ['kubernetes-helm']);
  if (!installed && !prefix)
    throw new Error('Helm is not installed and could not be fetched; install it and try again.');
  return installed ?? join(prefix as string, 'bin', 'helm');
}

/** Runs Helm with no cluster, and gives its standard output. */
export async function helm(...args: string[]): Promise<string> {
  const env = { PATH: process.env['PATH'], HOME: process.env['HOME'], KUBECONFIG: '/dev/null' };
  return (await promisify(execFile)(await (found ??= findHelm()), args, { env })).stdout;
}
