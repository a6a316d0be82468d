import { chmodSync, mkdirSync, readFileSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { REGATE } from '../../dev/harness/watcher-process.ts';
import { CHART, EXAMPLE_FILE, kubernetesExample } from '../../dev/kubernetes.ts';
import { helm } from '../../dev/services/helm.ts';
import { run } from '../../dev/services/processes.ts';
import { startRedis } from '../../dev/services/redis.ts';
import { readConfiguration, watchSettingsOf } from '../../src/config/config.ts';
import { PAGE_FILES } from '../../src/server/page-files.ts';
import { connectRedis } from '../../src/store/redis.ts';
import { State } from '../../src/store/state.ts';
import { scratchFile, scratchFolder } from '../support/gate.ts';

const valuesFlag = (values: object) => ['--values', scratchFile('values.yaml', stringify(values))];
const render = async (values: object) =>
  parseAllDocuments(await helm('template', 'ml', CHART, ...valuesFlag(values))).flatMap((each) => each.toJS() ?? []);

const EVERYTHING = {
  writeBack: 'apply',
  existingSecret: 'tokens',
  secretEnv: { CI_TOKEN: { name: 'ci', key: 'token' } },
  env: { REGATE_ALERTMANAGER_URL: 'http://alertmanager:9093' },
  config: {
    server: {
      tokens: [{ name: 'ci', role: 'viewer', token: '${CI_TOKEN}' }],
      oidc: { issuer: 'https://id.example', clientId: 'regate', roles: { approver: ['privacy'] } },
    },
  },
  policy: { extends: 'strict', approvals: { rules: ['pii'] } },
  teams: { fraud: { rules: { freshness: { maxAge: '6h' } } } },
  ingress: { host: 'regate.example', className: 'nginx', tlsSecret: 'tls' },
  redis: { url: 'rediss://redis.example:6380' },
  nodeSelector: { pool: 'tools' },
  podAnnotations: { 'prometheus.io/scrape': 'true' },
  extraVolumes: [{ name: 'ca', emptyDir: {} }],
  extraVolumeMounts: [{ name: 'ca', mountPath: '/etc/ca' }],
};

test('Helm finds nothing wrong with the chart, and the plain example is what it renders', async () => {
  for (const values of [{}, EVERYTHING])
    expect(await helm('lint', '--strict', CHART, ...valuesFlag(values))).toContain('0 chart(s) failed');
  expect(readFileSync(EXAMPLE_FILE, 'utf8'), 'Run npm run kubernetes').toBe(await kubernetesExample());
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await helm('show', 'chart', CHART)).toContain(`appVersion: ${version}`);
});

test('what a pod is given makes the settings that the values ask for, with no secret in the manifests', async () => {
  const resources = await render(EVERYTHING);
  const named = (kind: string, name: string) =>
    resources.find((each) => each.kind === kind && each.metadata.name === name);
  expect(resources.map(({ kind }) => kind).filter((kind) => ['Secret', 'StatefulSet'].includes(kind))).toEqual([]);
  const { containers, volumes } = named('Deployment', 'ml-regate-server').spec.template.spec;
  const [{ envFrom, env, volumeMounts }] = containers;
  expect([envFrom[1].secretRef.name, env]).toEqual([
    'tokens',
    [{ name: 'CI_TOKEN', valueFrom: { secretKeyRef: { name: 'ci', key: 'token' } } }],
  ]);

  const root = scratchFolder();
  const underRoot = (text: string) => text.replaceAll('/etc/', `${root}/etc/`);
  for (const { name, mountPath } of volumeMounts) {
    const { configMap } = volumes.find((volume) => volume.name === name);
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const [file, text] of Object.entries<string>(configMap ? named('ConfigMap', configMap.name).data : {}))
      scratchFile(file, underRoot(text), join(root, mountPath));
  }
  const variables = JSON.parse(underRoot(JSON.stringify(named('ConfigMap', envFrom[0].configMapRef.name).data)));
  const settings = await watchSettingsOf(
    await readConfiguration(undefined, { ...variables, CI_TOKEN: 'the-token-of-the-pipeline' }),
  );
  expect(settings).toMatchObject({
    gms: { url: 'http://datahub-datahub-gms:8080' },
    redis: { connection: { url: 'rediss://redis.example:6380' } },
    writeBack: { mode: 'apply' },
    alertmanager: { urls: ['http://alertmanager:9093'] },
    server: { tokens: [{ token: 'the-token-of-the-pipeline' }], oidc: { pageUrl: 'https://regate.example' } },
  });
  expect(settings.policy.current.policy).toMatchObject({
    requireAllRules: true,
    approvals: { rules: ['pii'] },
    teams: [{ name: 'fraud' }],
  });

  const { paths } = named('Ingress', 'ml-regate').spec.rules[0].http;
  const isPublished = (address: string) =>
    paths.some(({ path, pathType }) => (pathType === 'Exact' ? address === path : address.startsWith(path)));
  expect(
    [...Object.keys(PAGE_FILES), '/api/v1/models', '/auth/callback', '/metrics', '/healthz'].filter(
      (each) => !isPublished(each),
    ),
  ).toEqual(['/metrics', '/healthz']);
  expect(named('Service', paths[0].backend.service.name).spec.selector).toEqual(
    named('Deployment', 'ml-regate-server').spec.selector.matchLabels,
  );
});

test('numbers and switches become the text that was typed, and a Redis that a Secret names is not bundled', async () => {
  const annotations = { scrape: true, port: 8484 };
  const resources = await render({
    podAnnotations: annotations,
    ingress: { host: 'regate.example', annotations },
    env: { REGATE_SAME_CATALOG: 12345678 },
    secretEnv: { REDIS_URL: { name: 'redis', key: 'url' } },
  });
  const first = (kind: string) => resources.find((each) => each.kind === kind);
  for (const { metadata } of [first('Ingress'), first('Deployment').spec.template])
    expect(metadata.annotations).toMatchObject({ scrape: 'true', port: '8484' });
  expect(resources.find(({ data }) => data?.REDIS_URL).data.REGATE_SAME_CATALOG).toBe('12345678');
  expect(first('StatefulSet')).toBeUndefined();
});

test.for<[object, RegExp]>([
  [{ redis: { url: 'redis://:password@redis' } }, /would put its password in a ConfigMap/],
  [{ config: { writeBack: { mode: 'apply' } } }, /config.writeBack.mode has no effect/],
  [{ config: { server: { port: 9000 } } }, /leave its host and port unset/],
  [{ env: { REGATE_HTTP_PORT: 9000 } }, /leave its host and port unset/],
  [{ writeback: 'apply' }, /writeback/],
  [{ roles: { gates: { replicas: 3 } } }, /gates/],
])('the values %j are refused', async ([values, message]) => {
  await expect(render(values)).rejects.toThrow(message);
});

test('the scheduled export writes a file and only then deletes old ones', async () => {
  const job = (await render({})).find(({ kind }) => kind === 'CronJob').spec.jobTemplate.spec.template.spec;
  const [shell, flag, script] = job.containers[0].command;
  const [exports, programs, server] = [scratchFolder(), scratchFolder(), await startRedis()];
  onTestFinished(() => server.stop());
  scratchFile('regate', `#!/bin/sh\nexec "${process.execPath}" "${REGATE}" "$@"\n`, programs);
  chmodSync(join(programs, 'regate'), 0o755);
  for (const name of ['regate-old.jsonl', 'theirs.jsonl']) utimesSync(scratchFile(name, '', exports), 0, 0);
  const runJob = () =>
    run(shell, [flag, script.replaceAll('/exports', exports)], {
      env: { PATH: `${programs}:${process.env.PATH}`, REDIS_URL: server.url },
    });

  await expect(runJob()).rejects.toThrow('No watcher');
  expect(readdirSync(exports)).toHaveLength(2);
  const redis = await connectRedis({ url: server.url }, console);
  await State.open(redis, 'regate').finally(() => redis.disconnect());
  await runJob();
  expect(readdirSync(exports)).toEqual([expect.stringMatching(/^regate-\d{8}T\d{4}\.jsonl$/), 'theirs.jsonl']);
});
