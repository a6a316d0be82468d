import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { disposable } from './at-exit.ts';
import { type Child, findOnPath, freePorts, loopback, restartable, startChild, untilReady } from './processes.ts';

const PACKAGE = 'prometheus-alertmanager';

export interface AlertmanagerServer {
  url: string;
  /** Kills it, so that it forgets its alerts, and starts it again once `whileDown` has ended. */
  restart(whileDown?: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

/** Debian's build reads its templates from a fixed path, so it cannot be unpacked into `.cache/`. */
async function findAlertmanager(): Promise<string> {
  const installed = await findOnPath('alertmanager', PACKAGE);
  if (!installed)
    throw new Error(`Alertmanager is not on the PATH; install it, as with \`sudo apt-get install ${PACKAGE}\`.`);
  return installed;
}

/** Starts one replica, with this configuration. */
export async function startAlertmanager(configuration: object): Promise<AlertmanagerServer> {
  const [command, [port], directory] = await Promise.all([
    findAlertmanager(),
    freePorts(1),
    mkdtemp(join(tmpdir(), 'regate-alertmanager-')),
  ]);
  const data = disposable(directory);
  await writeFile(join(directory, 'alertmanager.yml'), JSON.stringify(configuration));
  const start = async (): Promise<Child> => {
    const args = [
      '--config.file=alertmanager.yml',
      '--storage.path=data',
      `--web.listen-address=${loopback}:${port}`,
      '--cluster.listen-address=',
    ];
    const child = startChild(command, args, { cwd: directory });
    await untilReady('Alertmanager', child, () => /Listening on/.test(child.output()));
    return child;
  };
  return {
    url: `http://${loopback}:${port}`,
    ...(await restartable(start, data)),
  };
}
