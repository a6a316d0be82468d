import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import type { Stage } from '../../dev/harness/stage.ts';
import { freePorts, startChild } from '../../dev/services/processes.ts';
import { startRedis } from '../../dev/services/redis.ts';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';
import { ROLES } from '../../workers/context.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';
import { openStage } from '../support/stage.ts';

// No container engine is needed: these run what the Dockerfile and the manifests say, as plain processes.

const lastStage = readFileSync('Dockerfile', 'utf8')
  .split(/^FROM .*$/m)
  .at(-1)!;
const instruction = (pattern: string) => new RegExp(`^${pattern} (.*)$`, 'm').exec(lastStage)![1]!;
const imageVariables = Object.fromEntries(
  instruction('ENV')
    .split(' ')
    .map((pair) => pair.split('=')),
);

/** The files that the last stage copies, and its link on the PATH. */
function unpackImage() {
  const root = scratchFolder();
  const app = join(root, instruction('WORKDIR'));
  for (const [, source, target] of lastStage.matchAll(/^COPY (?:--from=build \/app\/)?(\S+) (\S+)$/gm)) {
    const destination = join(app, target === './' ? source! : target!);
    mkdirSync(dirname(destination), { recursive: true });
    if (source === 'node_modules') symlinkSync(resolve(source), destination);
    else cpSync(source!, destination, { recursive: true });
  }
  chmodSync(join(app, /chmod \+x (\S+)/.exec(readFileSync('Dockerfile', 'utf8'))![1]!), 0o755);
  const [target, link] = /ln -s (\S+) (\S+)/
    .exec(lastStage)!
    .slice(1)
    .map((path) => join(root, path));
  mkdirSync(dirname(link!), { recursive: true });
  symlinkSync(target!, link!);

  return (command: string[], variables: object) => {
    const env = { PATH: `${dirname(link!)}:${dirname(process.execPath)}`, ...imageVariables, ...variables };
    const child = startChild(command[0]!, command.slice(1), { cwd: app, env });
    onTestFinished(() => child.kill());
    return child;
  };
}

const [init, , ...entrypoint] = JSON.parse(instruction('ENTRYPOINT'));

const addressesOf = ({ hub }: Stage) => ({
  DATAHUB_GMS_URL: hub.url,
  KAFKA_BOOTSTRAP_SERVER: inject('brokers').join(),
  METADATA_CHANGE_LOG_VERSIONED_TOPIC_NAME: hub.topics.versioned,
  METADATA_CHANGE_LOG_TIMESERIES_TOPIC_NAME: hub.topics.timeseries,
});

test("the image's files are enough to watch, and its health check tells a watcher from none", async () => {
  expect(lastStage).toMatch(new RegExp(`apt-get install .* ${init} `));
  expect(instruction('USER')).toMatch(/^[1-9]\d*:\d+$/);
  expect(instruction('EXPOSE')).toBe(imageVariables.REGATE_HTTP_PORT);

  const start = unpackImage();
  const stage = await openStage();
  const [port] = await freePorts(1);
  const variables = { ...addressesOf(stage), REDIS_URL: stage.redisServer.url, REGATE_HTTP_PORT: `${port}` };
  const checkHealth = (more = {}) => start(JSON.parse(instruction('  CMD')), { ...variables, ...more }).ended;
  const watcher = start([...entrypoint, ...JSON.parse(instruction('CMD'))], variables);
  await expect.poll(() => watcher.output()).toContain('"after":"pass"');
  expect(await checkHealth()).toBe(0);
  // A server that has no such page.
  expect(await checkHealth({ REGATE_HTTP_PORT: new URL(stage.hub.url).port })).toBe(1);
});

test('the Deployments of the Kubernetes example make one watcher between them, and pass their probes', async () => {
  const resources = parseAllDocuments(readFileSync('config/kubernetes.yaml', 'utf8')).map((each) => each.toJS());
  const find = (kind: string, name: string) =>
    resources.find((each) => each.kind === kind && each.metadata.name === name);
  const secret: Record<string, string> = { REDIS_PASSWORD: 'the-password-of-redis' };
  const deployments = resources.filter(({ kind }) => kind === 'Deployment').map(({ spec }) => spec.template.spec);
  expect(deployments.map(({ containers }) => containers[0].args.at(-1))).toEqual(ROLES);

  const { template } = find('StatefulSet', 'regate-redis').spec;
  const [{ command, args, env }] = template.spec.containers;
  const redisArgs = [...command.slice(1), ...args].map((arg) =>
    arg.replace(`$(${env[0].name})`, secret[env[0].valueFrom.secretKeyRef.key]),
  );
  const redis = await startRedis(redisArgs);
  onTestFinished(() => redis.stop());

  const start = unpackImage();
  const stage = await openStage();
  const ports = await freePorts(deployments.length);
  const probes: string[] = [];
  const pods = [];
  for (const [i, pod] of deployments.entries()) {
    const [container] = pod.containers;
    const variables = Object.assign(
      {},
      ...container.envFrom.map(({ configMapRef }) =>
        configMapRef ? find('ConfigMap', configMapRef.name).data : secret,
      ),
    );
    const mount = container.volumeMounts.find(({ mountPath }) => variables.REGATE_POLICY.startsWith(mountPath));
    const { configMap } = pod.volumes.find(({ name }) => name === mount.name);
    const file = variables.REGATE_POLICY.slice(mount.mountPath.length + 1);
    variables.REGATE_POLICY = scratchFile(file, find('ConfigMap', configMap.name).data[file]);

    const { server, redis: stated } = await watchSettingsOf(await readConfiguration(undefined, variables));
    const { hostname, port } = new URL(stated.connection!.url);
    expect(find('Service', hostname).spec).toMatchObject({
      selector: template.metadata.labels,
      ports: [{ port: Number(port) }],
    });
    expect(server.host).toBe('0.0.0.0');
    expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(20);
    for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
      expect(container.ports).toContainEqual({ name: httpGet.port, containerPort: server.port });
      probes.push(`http://127.0.0.1:${ports[i]}${httpGet.path}`);
    }

    const here = {
      ...addressesOf(stage),
      REDIS_URL: redis.url,
      REGATE_HTTP_HOST: '127.0.0.1',
      REGATE_HTTP_PORT: `${ports[i]}`,
    };
    pods.push(start([...entrypoint, ...container.args], { ...variables, ...here }));
  }

  const said = () => pods.map((pod) => pod.output()).join();
  await expect.poll(said).toContain('"after":"pass"');
  for (const url of probes) await expect.poll(async () => (await fetch(url)).status).toBe(200);
  expect(said()).not.toMatch(/"level":[456]0/);
});
