import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PII, columnTagged } from '../../dev/harness/estate.ts';
import { cached, fromCondaForge } from '../../dev/services/cache.ts';
import { run, startChild } from '../../dev/services/processes.ts';
import { asProposals, healthy, raw, scratchFile, scratchFolder } from '../support/gate.ts';

const CERTIFICATES = '/etc/ssl/certs/ca-certificates.crt';
const [, BASE, NODE_MAJOR] = /^FROM (node:(\d+)\S*)/m.exec(readFileSync('Dockerfile', 'utf8'))!;

// It needs root, buildah, debootstrap and a conda client, but no engine and no registry of images.
test('the Dockerfile builds on a base of Debian and Node, and check runs in the image as its own user', async () => {
  const storage = scratchFolder();
  const where = ['--root', join(storage, 'root'), '--runroot', join(storage, 'run'), '--storage-driver', 'vfs'];
  const env = { ...process.env, BUILDAH_ISOLATION: 'chroot', BUILDAH_FORMAT: 'docker' };
  const buildah = (...args: string[]) => run('buildah', [...where, ...args], { env });

  const [debian, node] = await Promise.all([
    cached({
      name: 'debian',
      recipe: 'bookworm',
      fill: (directory) => run('debootstrap', ['--variant=minbase', 'bookworm', directory]),
    }),
    fromCondaForge('node', [`nodejs=${NODE_MAJOR}`]),
  ]);
  await buildah('from', '--name', 'base', 'scratch');
  await buildah('add', 'base', debian, '/');
  await buildah('add', 'base', node!, '/usr/local');
  await buildah('add', 'base', CERTIFICATES, CERTIFICATES);
  const variables = ['PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', `NODE_EXTRA_CA_CERTS=${CERTIFICATES}`];
  await buildah('config', ...variables.flatMap((each) => ['--env', each]), 'base');
  await buildah('commit', '--rm', 'base', `docker.io/library/${BASE}`);

  await buildah('build', '--pull-never', '--tag', 'regate', '.');
  await buildah('from', '--pull-never', '--name', 'regate', 'localhost/regate');
  const inImage = (...command: string[]) =>
    startChild('buildah', [...where, 'run', 'regate', '--', ...command], { env });
  const [, entrypoint] = /^ENTRYPOINT (.*)$/m.exec(readFileSync('Dockerfile', 'utf8'))!;
  const check = async (records: ReturnType<typeof healthy>) => {
    await buildah('add', 'regate', scratchFile('catalog.json', JSON.stringify(asProposals(records))), '/catalog.json');
    const child = inImage(...JSON.parse(entrypoint!), 'check', '--all', '--from', '/catalog.json');
    return [await child.ended, child.output()];
  };
  expect(await check(healthy(Date.now()))).toEqual([0, expect.stringContaining('PASS')]);
  expect(await check([...healthy(Date.now()), columnTagged(raw, 'amount', PII)])).toEqual([
    1,
    expect.stringContaining('BLOCK'),
  ]);
  expect(await buildah('run', 'regate', '--', 'sh', '-c', 'id -u && node --version')).toMatch(
    new RegExp(`^1000\\nv${NODE_MAJOR}\\.`, 'm'),
  );
});
