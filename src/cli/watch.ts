import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import { ROLES, type Role } from '../../workers/context.ts';
import { readConfiguration, watchSettingsOf } from '../config/config.ts';
import { keepWebhooksSecret } from '../config/webhook-secrets.ts';
import { SetupError } from '../core/support/errors.ts';
import { scrubJsonLine } from '../core/support/secrets.ts';
import { Progress } from '../util/progress.ts';
import { choice, repeated, withConfigOption } from './options.ts';
import { print } from './output.ts';

/** Nothing is lost by leaving sooner: whatever was in flight is still due. */
const MAX_DRAIN_MS = 20_000;

const SETTINGS = `
The main variables, which win over the configuration file:
  DATAHUB_GMS_URL, DATAHUB_GMS_TOKEN  where DataHub is
  KAFKA_BOOTSTRAP_SERVER              its Kafka; or set REGATE_SOURCE to http
  MLFLOW_TRACKING_URI                 for aliases, signatures and logged inputs
  REDIS_URL                           without it, a private Redis is started
  REGATE_POLICY                       a policy file, default or strict
  REGATE_WRITE_BACK                   off, dry-run (the default) or apply
  SLACK_BOT_TOKEN, SLACK_CHANNEL      where alerts go; or SLACK_WEBHOOK_URL
  REGATE_HTTP_PORT                    the port of the page and the API (8484)

regate doctor checks them. Exit codes: 0 stopped by a signal, 2 cannot go on.`;

export function addWatchCommand(program: Command): void {
  withConfigOption(program.command('watch'))
    .description("follow DataHub's change log and print a JSON line whenever a verdict changes")
    .option('--role <role>', `run only this part: ${ROLES.join(', ')} (repeatable)`, repeated(choice(ROLES)))
    .addOption(
      new Option('--same-catalog <code>', 'confirm that DataHub has only moved, with the code from the refusal').env(
        'REGATE_SAME_CATALOG',
      ),
    )
    .addHelpText('after', SETTINGS)
    .action(async (options: { config?: string; role?: Role[]; sameCatalog?: string }) => {
      const settings = await watchSettingsOf(await readConfiguration(options.config, process.env));
      keepWebhooksSecret(settings);
      // On a machine with memory to spare, V8 would let the heap reach four times what is in use.
      setFlagsFromString('--heap-growing-percent=70');
      // Its helper threads would take a second core from Redis and Kafka, and gain little on so small a heap.
      setFlagsFromString('--no-parallel-scavenge');
      // Loaded only now, so that `check` does not pay for Kafka, BullMQ and Slack.
      const [{ pino }, { runWatcher }] = await Promise.all([import('pino'), import('../../workers/watcher.ts')]);
      const progress: Progress = new Progress(process.stderr, (line) => log.info(line));
      const log = pino(
        {
          level: settings.logLevel,
          base: undefined,
          timestamp: pino.stdTimeFunctions.isoTime,
          hooks: { streamWrite: scrubJsonLine },
        },
        progress,
      );

      const stopping = new AbortController();
      const gaveUp = new Promise<never>((_, reject) => {
        const stop = (): void => {
          stopping.abort();
          setTimeout(
            () => reject(new SetupError('Stopped without draining; a service does not answer.')),
            MAX_DRAIN_MS,
          );
        };
        process.once('SIGINT', stop).once('SIGTERM', stop);
      });
      const printDiffs = (lines: string): Promise<void> => {
        // On a terminal they would follow the bar on its line. It is drawn again in a moment.
        progress.end();
        return print(lines);
      };
      const roles = [...new Set(options.role ?? ROLES)];
      await Promise.race([
        runWatcher({
          settings,
          roles,
          sameCatalog: options.sameCatalog,
          log,
          progress,
          print: printDiffs,
          signal: stopping.signal,
        }),
        gaveUp,
      ]);
    });
}
