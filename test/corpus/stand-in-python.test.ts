import { readFile } from 'node:fs/promises';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { type StandInDataHub, startDataHub } from '../../dev/datahub/stand-in.ts';
import { corpusFile, showcaseFiles } from '../support/corpus.ts';
import { scratchFile } from '../support/gate.ts';
import { datahubTools } from '../support/python.ts';

const token = 'stand-in-token';
const model = 'urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)';

let hub: StandInDataHub;
let tools: Awaited<ReturnType<typeof datahubTools>>;

beforeEach(async () => {
  hub = await startDataHub({ token, indexLagMs: 0 });
  tools = await datahubTools(hub, token);
});
afterEach(() => hub.stop());

test('the CLI loads the showcase over OpenAPI, which drops only the aspects open-source DataHub lacks', async () => {
  const dropped = new Set<string>();
  for (const file of showcaseFiles) {
    await tools.ingest(file, { endpoint: 'OPENAPI' });
    const records = JSON.parse(await readFile(corpusFile(file), 'utf8'));
    for (const { entityType, entityUrn, aspectName } of records) {
      if (!hub.aspect(entityUrn, aspectName)) dropped.add(`${entityType}.${aspectName}`);
    }
  }
  expect([...dropped].sort()).toEqual([
    'chart.lineageFeatures',
    'corpuser.corpUserUsageFeatures',
    'dashboard.lineageFeatures',
    'dashboard.proposals',
    'dashboard.usageFeatures',
    'dataJob.lineageFeatures',
    'dataset.assertionsSummary',
    'dataset.entityInferenceMetadata',
    'dataset.lineageFeatures',
    'dataset.proposals',
    'dataset.schemaProposals',
    'domain.status',
  ]);
});

test.each(['ASYNC_BATCH', 'SYNC'])(
  'the CLI ingests snapshots and lineage patches over Rest.li in %s mode',
  async (mode) => {
    await tools.ingest('ml/feast_repository_mces_golden.json', { mode });
    await tools.ingest('warehouse/patch-lineage.json', { mode });

    const table = (name: string) => `urn:li:dataset:(urn:li:dataPlatform:snowflake,snowflake.db.${name},PROD)`;
    const userId = (name: string) => `urn:li:schemaField:(${table(name)},user_id)`;
    expect(hub.requests.filter(({ status }) => status !== 200)).toEqual([]);
    expect(
      hub.aspect('urn:li:mlFeature:(feature_store.driver_hourly_stats,conv_rate)', 'mlFeatureProperties'),
    ).toMatchObject({
      sources: [expect.stringContaining('driver_stats')],
    });
    expect(hub.aspect(table('audit_log'), 'upstreamLineage')).toMatchObject({
      upstreams: [{ dataset: table('sessions') }],
      fineGrainedLineages: expect.arrayContaining([
        expect.objectContaining({ upstreams: [userId('sessions')], downstreams: [userId('audit_log')] }),
      ]),
    });
  },
);

test('the CLI puts, gets and deletes', async () => {
  const properties = { description: 'Désabonnement 解約' };
  const datahub = (command: string, ...args: string[]) => tools.datahub(command, '--urn', model, ...args);

  await datahub('put', '-a', 'mlModelProperties', '-d', scratchFile('aspect.json', JSON.stringify(properties)));
  expect(JSON.parse(await datahub('get'))).toMatchObject({
    mlModelKey: { name: 'churn' },
    mlModelProperties: properties,
  });
  expect(JSON.parse(await datahub('get', '-a', 'mlModelProperties'))).toMatchObject({ mlModelProperties: properties });

  await datahub('delete', '--soft', '--force');
  expect(hub.aspect(model, 'status')).toEqual({ removed: true });
  await datahub('delete', '--hard', '--force');
  await expect(datahub('get')).rejects.toThrow('not found');
});

test.each([
  ['Rest.li', '', '/aspects?action=ingestProposal'],
  ['OpenAPI', 'client_mode=ClientMode.SDK', '/openapi/v3/entity/dataset?async=false'],
])('the SDK emits, patches tags and reads back over %s', async (_, options, writePath) => {
  const orders = 'urn:li:dataset:(urn:li:dataPlatform:hive,shop.orders,PROD)';
  const script = `
from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal
from datahub.emitter.rest_emitter import DataHubRestEmitter
from datahub.ingestion.graph.client import get_default_graph
from datahub.ingestion.graph.config import ClientMode
from datahub.metadata import schema_classes as aspects
from datahub.specific.dataset import DatasetPatchBuilder

urn = "${orders}"
tag = lambda name: aspects.TagAssociationClass(f"urn:li:tag:{name}")
emitter = DataHubRestEmitter("${hub.url}", token="${token}", ${options})
emitter.test_connection()
emitter.emit(Proposal(entityUrn=urn, aspect=aspects.GlobalTagsClass([tag("kept"), tag("removed")])))
emitter.emit(Proposal(entityUrn=urn, aspect=aspects.OperationClass(2, "INSERT", 1)))
patch = DatasetPatchBuilder(urn).add_tag(tag("added")).remove_tag("removed").add_custom_property("a/b", "c")
for proposal in patch.build():
    emitter.emit(proposal)
print(*[association.tag for association in get_default_graph().get_tags(urn).tags])
`;
  expect((await tools.python('-c', script)).trim()).toBe('urn:li:tag:kept urn:li:tag:added');
  expect(hub.aspect(orders, 'datasetProperties')).toEqual({ customProperties: { 'a/b': 'c' } });
  expect(hub.aspect(orders, 'operation')).toMatchObject({ timestampMillis: 2, lastUpdatedTimestamp: 1 });
  expect(new Set(hub.requests.filter(({ write }) => write).map(({ path }) => path))).toEqual(new Set([writePath]));
});
