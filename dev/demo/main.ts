import { parseArgs, styleText } from 'node:util';
import { Stage } from '../harness/stage.ts';
import { type KafkaBroker, startKafka } from '../services/kafka.ts';
import { keepRunning } from './keep.ts';
import { type Narrator, tellStory } from './story.ts';

const say: Narrator = {
  chapter: (title) => console.log(`\n${process.stdout.isTTY ? styleText('bold', title) : title}\n`),
  line: (text) => console.log(`   ${text}`),
};

async function kafkaIfPossible(): Promise<KafkaBroker | undefined> {
  try {
    return await startKafka();
  } catch (error) {
    const lacking = /^Kafka needs [^,]+/.exec(error instanceof Error ? error.message : '')?.[0];
    if (!lacking) throw error;
    console.log(`${lacking}, and there is none here. The watcher reads DataHub's HTTP event feed instead.`);
    return undefined;
  }
}

try {
  const { values } = parseArgs({ options: { json: { type: 'boolean' }, keep: { type: 'boolean' } } });
  // npm keeps a flag that is not behind `--` for itself, and passes it on as a variable.
  const isSet = (flag: keyof typeof values): boolean => values[flag] ?? process.env[`npm_config_${flag}`] === 'true';
  console.log('Starting real Redis and Kafka, and stand-ins for DataHub and Slack.');
  const kafka = await kafkaIfPossible();
  const stage = await Stage.open({ brokers: kafka?.brokers });
  const measurements = await tellStory(stage, say);
  if (isSet('keep')) await keepRunning(stage, say);

  await Promise.all(stage.watchers.map((watcher) => watcher.stop()));
  await stage.close();
  await kafka?.stop();
  console.log('\nAll stopped. README.md says how to point regate at your own DataHub.');
  if (isSet('json')) console.log(JSON.stringify(measurements));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // Exiting is what ends the services that did start.
  process.exit(1);
}
