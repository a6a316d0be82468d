import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { PII, column, columnTagged, dataset, model, modelProperties, table } from '../../dev/harness/estate.ts';
import { storedVerdictOf } from '../../dev/harness/stored.ts';
import { sortedUnique } from '../../src/core/support/collections.ts';
import { regate } from '../support/cli.ts';
import { corpusFile, expected, orderDetails, showcaseFiles } from '../support/corpus.ts';
import { asProposals, churn, noLabel, scratchFile, undated } from '../support/gate.ts';
import { produceWithJava } from '../support/java-producer.ts';
import { datahubTools } from '../support/python.ts';
import { headlines, watching } from '../support/stage.ts';

const token = 'stand-in-token';
const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));

test(
  'the real CLI loads the showcase, the real SDK adds a model, and the running watcher blocks it',
  { timeout: 300_000 },
  async () => {
    const stage = await watching([], undefined, { token });
    const { python, datahub, ingest } = await datahubTools(stage.hub, token);
    // Over Rest.li, the showcase's few Cloud-only aspects would each sink a whole batch.
    for (const file of showcaseFiles) await ingest(file, { endpoint: 'OPENAPI' });
    await stage.quiet();
    expect(stage.diffs).toEqual([]);

    const urn = (await python(script('add_model.py'), orderDetails)).trim();
    await stage.quiet();

    const report = (await storedVerdictOf(stage.installation, urn)).report!;
    expect(report.upstreamDatasets).toHaveLength(48);
    expect(report.upstreamDatasets).toEqual(
      sortedUnique([orderDetails, ...expected.showcase_ecommerce.upstream_datasets_of[orderDetails]]),
    );
    expect(stage.diffs.at(-1)).toMatchObject({ model: urn, after: 'block' });
    const email = stage.diffs.at(-1)?.findings.added.find(({ subject }) => subject.endsWith(',cust_email)'));
    expect(email).toMatchObject({ rule: 'pii', kind: 'column', severity: 'critical' });
    expect(email?.path.slice(0, 3)).toEqual(expected.showcase_ecommerce.column_paths[0].columns.slice(0, 3));
    expect(email?.path.slice(-2)).toEqual([column(orderDetails, 'cust_email'), urn]);
    expect(headlines(stage)).toEqual([expect.stringMatching(/^\d+ root causes/)]);

    const { globalTags } = JSON.parse(await datahub('get', '--urn', urn));
    expect(globalTags.tags.map(({ tag }: { tag: string }) => tag)).toEqual(
      expect.arrayContaining(['urn:li:tag:reviewed', 'urn:li:tag:regate:blocked', 'urn:li:tag:regate:risk:pii']),
    );

    // One engine: the mirror, a live GMS and the files all give the same report.
    const modelFile = scratchFile(
      'model.json',
      JSON.stringify(asProposals([modelProperties(urn, [orderDetails], { ...noLabel, created: undefined })])),
    );
    const live = await regate(['check', urn, '--format', 'json'], {
      DATAHUB_GMS_URL: stage.hub.url,
      DATAHUB_GMS_TOKEN: token,
    });
    const files = await regate([
      'check',
      urn,
      '--format',
      'json',
      ...[...showcaseFiles.map(corpusFile), modelFile].flatMap((file) => ['--from', file]),
    ]);
    expect([live, files].map(({ code, stdout }) => [code, JSON.parse(stdout).models.map(undated)])).toEqual([
      [1, [undated(report)]],
      [1, [undated(report)]],
    ]);
    expect(stage.watchers[0]?.errors).toEqual([]);
  },
);

test.for(['D', 'B'] as const)(
  "a record that Python encoded with DataHub's schema and Java sent in snappy is read, with the registry serving layout %s",
  async (layout) => {
    const clients = dataset('clients');
    const stage = await watching([...table(clients, ['prénom']), ...model(churn, [clients])], undefined, {
      token,
      layout,
    });
    const { python } = await datahubTools(stage.hub, token);
    const { aspect, value } = columnTagged(clients, 'prénom', PII);
    const encoded = Buffer.from(
      await python(script('encode_change.py'), clients, aspect, JSON.stringify(value)),
      'base64',
    );
    if (layout === 'B') encoded.writeInt32BE(2, 1);

    await produceWithJava(stage.hub.topics.versioned, { snappy: [{ key: clients, value: encoded }] });
    await stage.quiet();
    expect(stage.diffs[1]).toMatchObject({
      findings: { added: [{ subject: column(clients, 'prénom') }] },
      cause: { changes: [{ actor: 'urn:li:corpuser:écrivain', time: '2027-01-15T08:00:00.000Z' }] },
    });
  },
);
