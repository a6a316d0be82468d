import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { PII, column, feature, mlFeature, owned, record, schema } from '../../dev/harness/estate.ts';
import { declare } from '../../src/commands/declare/declare.ts';
import { fix } from '../../src/commands/fix/fix.ts';
import { editableCatalog } from '../support/editable-catalog.ts';
import { churn, healthy, mart, raw, scratchFile } from '../support/gate.ts';
import { datahubTools } from '../support/python.ts';

test("what declare and fix send fits the schemas of DataHub's SDK", async () => {
  const ada = 'urn:li:corpuser:ada';
  const glossaryTerms = { terms: [{ urn: 'urn:li:glossaryTerm:PHI' }], auditStamp: { time: 0, actor: ada } };
  const { hub, options, sent } = await editableCatalog([
    ...healthy(Date.now()),
    schema(raw, ['amount', { fieldPath: 'email', globalTags: { tags: [{ tag: PII }] }, glossaryTerms }]),
    ...feature(mlFeature('contact'), [mart]),
    record(ada, 'corpUserInfo', { active: true }),
    owned(churn),
  ]);
  const declaration = { inputs: [column(mart, 'contact')], features: [mlFeature('contact')] };
  await declare({ ...options, model: churn, ...declaration, deploymentSettings: { replicas: 2 }, confirm: true });
  await fix({ ...options, models: [churn], owner: ada, confirm: true }, () => {});

  const { python } = await datahubTools(hub, 'unused');
  const script = fileURLToPath(new URL('validate_proposals.py', import.meta.url));
  expect(JSON.parse(await python(script, scratchFile('proposals.json', JSON.stringify(sent()))))).toEqual([
    'dataPlatformInstance',
    'editableSchemaMetadata',
    'mlModelProperties',
    'ownership',
    'propertyDefinition',
    'structuredProperties',
  ]);
});
