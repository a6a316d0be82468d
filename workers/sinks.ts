import { kafkaClient } from '../src/changelog/kafka/client.ts';
import { NO_HISTORY } from '../src/core/facts/baselines.ts';
import { Gms } from '../src/datahub/gms/client.ts';
import { Mlflow } from '../src/mlflow/client.ts';
import { VerdictTags } from '../src/mlflow/verdict-tags.ts';
import { alertmanagerSinks } from '../src/sinks/alertmanager/sink.ts';
import { auditTo } from '../src/sinks/audit.ts';
import { WriteBackSink } from '../src/sinks/datahub/sink.ts';
import { diffFollower } from '../src/sinks/diff-follower.ts';
import { diffPrinter } from '../src/sinks/diff-printer.ts';
import { kafkaTopic } from '../src/sinks/kafka-topic.ts';
import { mlflowTagSink } from '../src/sinks/mlflow-tags.ts';
import type { Sink } from '../src/sinks/sink.ts';
import { AlertRecord } from '../src/sinks/slack/alert-record.ts';
import { Buttons } from '../src/sinks/slack/buttons.ts';
import { SlackClient } from '../src/sinks/slack/client.ts';
import { recordKeeper } from '../src/sinks/slack/record-keeper.ts';
import { SlackSink } from '../src/sinks/slack/sink.ts';
import { webhook } from '../src/sinks/webhook.ts';
import { noteOutputs } from '../src/store/outputs.ts';
import { FailureLog, repeat, together } from '../src/util/loop.ts';
import { Loader } from '../src/watcher/loader.ts';
import { MirrorCatalog } from '../src/watcher/mirror-catalog.ts';
import type { RoleContext } from './context.ts';

/** Every commit notifies, and a round of an output takes up to twenty calls to Redis. */
const DEBOUNCE_MS = 100;

/** Runs each output in a loop of its own, so that one that fails delays no other. */
export async function runSinks(context: RoleContext): Promise<void> {
  const { settings, state, wakeups, vitals, heartbeat, log, print, signal: stop } = context;
  const { writeBack, slack, diffs, prefix, waits } = settings;
  const audit = auditTo({ state, file: writeBack.auditLog }, 'watch');
  // Fails now, and not at the first write, if the file cannot be written.
  await audit([]);
  const gms = (): Gms => new Gms(settings.gms, stop, (message) => log.warn(message));
  const takers = [
    diffPrinter(print),
    ...(diffs.webhook ? [webhook(diffs.webhook)] : []),
    ...(diffs.kafkaTopic ? [kafkaTopic(kafkaClient(settings.kafka, log), diffs.kafkaTopic)] : []),
  ];
  const sinks: Sink[] = [];
  const listeners: ((signal: AbortSignal) => Promise<void>)[] = [];

  if (writeBack.mode !== 'off') {
    const options = { state, settings: writeBack.settings, waits, isDryRun: writeBack.mode === 'dry-run', audit, log };
    sinks.push(new WriteBackSink({ ...options, gms: gms() }));
  }
  if (slack) {
    const failures = new FailureLog(log);
    const client = new SlackClient(slack, (what, error) => failures.report(what, error));
    const fetcher = new Loader(state, gms(), settings.mlflow, stop);
    const catalog = (): MirrorCatalog => new MirrorCatalog(state, fetcher, NO_HISTORY);
    const record = writeBack.keepsAlertRecord ? new AlertRecord(gms(), prefix) : undefined;
    const { uiUrl } = writeBack.settings;
    sinks.push(
      new SlackSink({
        state,
        settings: slack,
        catalog,
        client,
        waits,
        uiUrl,
        pageUrl: settings.server.publicUrl,
        record,
        logShowsLoss: settings.source !== 'http',
        heartbeat,
        log,
        signal: stop,
      }),
    );
    if (record) sinks.push(recordKeeper(state, record, audit, log));
    if (slack.buttons) {
      const { listenForButtons } = await import('../src/sinks/slack/socket.ts');
      const buttons = new Buttons({ state, client, settings: slack.buttons, audit });
      const connection = { appToken: slack.buttons.appToken, apiUrl: slack.apiUrl };
      listeners.push((signal) => listenForButtons(buttons, connection, { log, signal }));
    }
  }
  const pageUrl = settings.server.publicUrl;
  if (settings.alertmanager)
    sinks.push(...alertmanagerSinks({ state, settings: settings.alertmanager, waits, pageUrl, log }));
  if (settings.mlflow && writeBack.tagsMlflow) {
    const tags = new VerdictTags(new Mlflow(settings.mlflow, stop), { ...writeBack.settings, pageUrl });
    sinks.push(mlflowTagSink({ state, tags, waits, audit, log }));
  }
  sinks.push(...takers.map((taker) => diffFollower(state, taker, log)));
  await noteOutputs(
    state,
    sinks.map(({ name }) => name),
    takers.map(({ name }) => name),
  );

  const deliveries = sinks.map((sink) => async (signal: AbortSignal) => {
    const alarm = wakeups.alarm('sinks', signal);
    const pulse = vitals.watch(sink.name, signal);
    await sink.start?.();
    const failure = `Cannot deliver ${sink.name}`;
    await repeat({ failure, log, signal, alarm, pulse, debounceMs: DEBOUNCE_MS }, () => sink.deliver()).finally(() =>
      sink.stop?.(),
    );
  });
  await together(stop, [...deliveries, ...listeners]);
}
