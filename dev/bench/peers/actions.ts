import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { type DataHubPython, datahubPython } from '../../python/environment.ts';
import { run } from '../../services/processes.ts';
import type { Rig } from '../rig.ts';

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

/** An environment of its own, since it pins another release of DataHub's SDK than the tests use. */
export function installActions(): Promise<DataHubPython> {
  return datahubPython({ name: 'actions', requirements: beside('requirements.txt') });
}

/** Events per second of `acryl-datahub-actions`, through the backlog or for as many seconds of it. */
export async function drainWithActions({ brokers, stage }: Rig, count: number, seconds: number): Promise<number> {
  const { python, env } = await installActions();
  const { topics, registryUrl } = stage.hub;
  const options = { brokers, topics, registryUrl, count, seconds, group: randomUUID(), folder: stage.folder };
  const output = await run(python, [beside('actions.py'), JSON.stringify(options)], { env });
  const rate = Number(output.trim().split('\n').at(-1));
  if (!(rate > 0)) throw new Error(`acryl-datahub-actions gave no rate:\n${output}`);
  return rate;
}
