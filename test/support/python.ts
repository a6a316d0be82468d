import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { StandInDataHub } from '../../dev/datahub/stand-in.ts';
import { datahubPython } from '../../dev/python/environment.ts';
import { corpusFile } from './corpus.ts';
import { scratchFile } from './gate.ts';

/** DataHub's real CLI and SDK, pointed at a stand-in. */
export async function datahubTools(hub: StandInDataHub, token: string) {
  const tools = await datahubPython();
  const run = async (program: string, args: string[]) => {
    const env = { ...tools.env, DATAHUB_GMS_URL: hub.url, DATAHUB_GMS_TOKEN: token };
    const { stdout } = await promisify(execFile)(program, args, { env, maxBuffer: 2 ** 28, timeout: 100_000 });
    await hub.indexed();
    return stdout;
  };
  return {
    python: (...args: string[]) => run(tools.python, args),
    datahub: (...args: string[]) => run(tools.datahub, args),
    ingest: (file: string, sinkOptions: object = {}) => {
      const recipe = {
        source: { type: 'file', config: { path: corpusFile(file) } },
        sink: { type: 'datahub-rest', config: { server: hub.url, token, ...sinkOptions } },
      };
      return run(tools.datahub, ['ingest', '-c', scratchFile('recipe.yml', JSON.stringify(recipe))]);
    },
  };
}
