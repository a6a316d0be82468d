import { randomBytes } from 'node:crypto';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { disposable } from './at-exit.ts';
import { cached, fromCondaForge } from './cache.ts';
import { type KafkaSecurity, secureBroker } from './kafka-security.ts';
import { type Child, findOnPath, freePorts, loopback, restartable, run, startChild, untilReady } from './processes.ts';

export interface KafkaBroker {
  brokers: string[];
  security?: KafkaSecurity;
  /** Kills the broker, and starts it again on its data once `whileDown` has ended. */
  restart(whileDown?: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

const pom = fileURLToPath(new URL('kafka.pom.xml', import.meta.url));
const oldestJava = 17;

// Tuned for a quick start rather than for throughput.
const jvmOptions = [
  '-Xmx768m',
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-Djava.net.preferIPv4Stack=true',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=error',
  '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
];

/** What it takes to run Apache Kafka's own classes, fetched into `.cache/` on first use. */
export async function kafkaRuntime(): Promise<{ java: string; classpath: string }> {
  const java = await findJava();
  const jars = await cached({
    name: 'kafka',
    recipe: await readFile(pom, 'utf8'),
    fill: (directory) => copyJars(java, directory),
  });
  return { java, classpath: join(jars, '*') };
}

/** Starts an empty single-node cluster in KRaft mode. One that `isSecured` also listens with TLS and SASL. */
export async function startKafka({ isSecured = false } = {}): Promise<KafkaBroker> {
  const { java, classpath } = await kafkaRuntime();
  const directory = await mkdtemp(join(tmpdir(), 'regate-kafka-'));
  const data = disposable(directory);
  const [broker = '', controller = '', ...spare] = (await freePorts(5)).map((port) => `${loopback}:${port}`);
  const secured = isSecured ? await secureBroker(directory, spare) : undefined;
  const listeners = [`PLAINTEXT://${broker}`, ...(secured?.listeners ?? [])].join(',');
  const settings = join(directory, 'server.properties');
  await writeFile(settings, serverProperties(listeners, controller, secured?.properties));

  const jvm = [...jvmOptions, `-Djava.io.tmpdir=${directory}`, '-cp', classpath];
  const clusterId = randomBytes(16).toString('base64url');
  const format = ['kafka.tools.StorageTool', 'format', `--cluster-id=${clusterId}`, '--config', settings];
  await run(java, [...jvm, ...format, ...(secured?.formatArguments ?? [])], { cwd: directory });
  const start = async (): Promise<Child> => {
    const child = startChild(java, [...jvm, 'kafka.Kafka', settings], { cwd: directory });
    await untilReady('Kafka', child, () => child.output().includes('Kafka Server started'));
    return child;
  };
  return {
    brokers: [broker],
    security: secured?.security,
    ...(await restartable(start, data)),
  };
}

function serverProperties(listeners: string, controller: string, more: object = {}): string {
  return Object.entries({
    'node.id': 1,
    'process.roles': 'broker,controller',
    listeners: `${listeners},CONTROLLER://${controller}`,
    'advertised.listeners': listeners,
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': `1@${controller}`,
    'log.dirs': 'data',
    'log.cleaner.enable': false,
    'auto.create.topics.enable': false,
    'message.max.bytes': 5 * 1024 * 1024,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1_000,
    'offsets.topic.num.partitions': 2,
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    ...more,
  })
    .map(([name, value]) => `${name}=${value}\n`)
    .join('');
}

async function findJava(): Promise<string> {
  const { JAVA_HOME } = process.env;
  for (const java of [JAVA_HOME && join(JAVA_HOME, 'bin', 'java'), await findOnPath('java')]) {
    if (java && (await javaVersion(java)) >= oldestJava) return java;
  }
  const prefix = await fromCondaForge('java', [`openjdk>=${oldestJava}`]);
  if (prefix) return join(prefix, 'bin', 'java');
  throw missing(`Java ${oldestJava} or later`, { brew: 'openjdk', apt: 'default-jre-headless' });
}

async function javaVersion(java: string): Promise<number> {
  const banner = await run(java, ['-version']).catch(() => '');
  return Number(/version "(\d+)/.exec(banner)?.[1] ?? 0);
}

async function findMaven(): Promise<string> {
  const installed = await findOnPath('mvn');
  if (installed) return installed;
  const prefix = await fromCondaForge('maven', ['maven']);
  if (prefix) return join(prefix, 'bin', 'mvn');
  throw missing('Maven', { brew: 'maven', apt: 'maven' });
}

async function copyJars(java: string, directory: string): Promise<void> {
  // Maven must run on the Java that was chosen, which may not be the one it would find.
  const env = { ...process.env, JAVA_HOME: undefined, PATH: [dirname(java), process.env.PATH].join(delimiter) };
  const goal = ['dependency:copy-dependencies', `-DoutputDirectory=${directory}`];
  await run(await findMaven(), ['--batch-mode', '--quiet', '--file', pom, ...goal], { env });
}

function missing(program: string, packages: { brew: string; apt: string }): Error {
  const install =
    process.platform === 'darwin' ? `brew install ${packages.brew}` : `sudo apt-get install ${packages.apt}`;
  return new Error(`Kafka needs ${program}, which could not be found or fetched: run \`${install}\` and try again.`);
}
