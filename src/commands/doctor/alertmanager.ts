import type { Configuration } from '../../config/config.ts';
import { alertmanagerSettingsOf } from '../../config/alertmanager-settings.ts';
import { Alertmanager } from '../../sinks/alertmanager/client.ts';
import type { Checklist } from './checklist.ts';

export async function checkAlertmanager(list: Checklist, { file, variables }: Configuration): Promise<void> {
  const { urls = [], authorization } =
    (await list.settle(() => alertmanagerSettingsOf(file.alertmanager, variables)))?.settings ?? {};
  for (const [i, url] of urls.entries())
    await list.run(`replica-${i + 1}`, async () => {
      await new Alertmanager(url, authorization).list(file.prefix);
      return `Alertmanager answers at ${url}.`;
    });
}
