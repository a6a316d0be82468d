import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startDataHub } from '../../dev/datahub/stand-in.ts';
import { PII, column, columnTagged, lineage, schema } from '../../dev/harness/estate.ts';
import { regate } from '../support/cli.ts';
import { healthy, mart, raw, scratchFile } from '../support/gate.ts';
import { datahubTools } from '../support/python.ts';

test("every kind of proposal, raising and resolving, fits the schemas of DataHub's SDK", async () => {
  const hub = await startDataHub({ indexLagMs: 20 });
  onTestFinished(() => hub.stop());
  const config = scratchFile('regate.yaml', 'writeBack: { dossier: true, auditLog: audit.jsonl }');
  const risky = [
    schema(raw, ['größe']),
    lineage(mart, [raw], { spend: [column(raw, 'größe')] }),
    columnTagged(raw, 'größe', PII),
  ];
  for (const records of [[...healthy(Date.now()), ...risky], [columnTagged(raw, 'größe')]]) {
    await hub.upsertAll(records);
    await hub.indexed();
    const { stderr } = await regate(['check', '--all', '--write-back', 'apply', '--confirm', '--config', config], {
      DATAHUB_GMS_URL: hub.url,
    });
    expect(stderr).toBe('');
  }
  const proposals = hub.requests.filter(({ write }) => write).flatMap(({ body }) => JSON.parse(body).proposals);

  const { python } = await datahubTools(hub, 'unused');
  const validate = (all: object[]) =>
    python(
      fileURLToPath(new URL('validate_proposals.py', import.meta.url)),
      scratchFile('proposals.json', JSON.stringify(all)),
    );
  expect(JSON.parse(await validate(proposals))).toEqual([
    'dataPlatformInstance',
    'dataProcessInstanceInput',
    'dataProcessInstanceProperties',
    'dataProcessInstanceRunEvent',
    'editableMlModelProperties',
    'globalTags',
    'incidentInfo',
    'institutionalMemory',
    'propertyDefinition',
    'structuredProperties',
    'structuredPropertySettings',
    'tagProperties',
  ]);
  await expect(validate(JSON.parse(JSON.stringify(proposals).replaceAll('customType', 'customTyp')))).rejects.toThrow(
    /AssertionError/,
  );
});
