import { startDataHub } from '../datahub/stand-in.ts';
import { startSlack } from '../slack/stand-in.ts';
import { startKafka } from './kafka.ts';
import { startRedis } from './redis.ts';

try {
  const [redis, { brokers }, slack] = await Promise.all([startRedis(), startKafka(), startSlack()]);
  const datahub = await startDataHub({ brokers });
  const variables = {
    DATAHUB_GMS_URL: datahub.url,
    KAFKA_BOOTSTRAP_SERVER: brokers.join(','),
    SCHEMA_REGISTRY_URL: datahub.registryUrl,
    REDIS_URL: redis.url,
    SLACK_WEBHOOK_URL: slack.webhookUrl,
  };
  for (const [name, value] of Object.entries(variables)) console.log(`export ${name}=${value}`);
  console.error(
    'Redis, Kafka and the stand-ins for DataHub and Slack are running. Ctrl-C stops them and discards their data.',
  );
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // Exiting is what ends the services that did start.
  process.exit(1);
}
