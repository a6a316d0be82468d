import { parseArgs, styleText } from 'node:util';
import { Stage } from '../harness/stage.ts';
import { startKafka } from '../services/kafka.ts';
import { Observer } from './observer.ts';
import { startTeam } from './team.ts';
import { liveTheWeek } from './week.ts';

const heading = (title: string): void => console.log(`\n${process.stdout.isTTY ? styleText('bold', title) : title}\n`);

try {
  const { values } = parseArgs({ options: { json: { type: 'boolean' } } });
  console.log('Starting real Kafka, Redis, PostgreSQL and MLflow, and stand-ins for DataHub and Slack.');
  const kafka = await startKafka();
  const stage = await Stage.open({ brokers: kafka.brokers });
  const team = await startTeam(stage.hub.url);
  // Long enough for the aspects of one ingestion to count as one change, and shorter than the defaults only to save time.
  await stage.watch({
    config: { waits: { worse: '5s', better: '5s' } },
    variables: { MLFLOW_TRACKING_URI: team.mlflowUrl },
  });
  const measurements = await liveTheWeek(team, new Observer(stage, team.mlflowUrl), heading);

  await Promise.all(stage.watchers.map((watcher) => watcher.stop()));
  await Promise.all([team.stop(), stage.close()]);
  await kafka.stop();
  console.log('\nAll stopped. docs/guide.md says how to do the same with your own tools.');
  // npm keeps a `--json` that is not behind `--` for itself, and passes it on as this variable.
  if (values.json || process.env['npm_config_json'] === 'true') console.log(JSON.stringify(measurements));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // Exiting is what ends the services that did start.
  process.exit(1);
}
