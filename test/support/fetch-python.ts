import { datahubPython } from '../../dev/python/environment.ts';

/** Once for the whole run, so that no test's time limit has to cover an installation. */
export default async function fetchPython(): Promise<void> {
  await datahubPython();
}
