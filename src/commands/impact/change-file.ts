import { parseDocument } from 'yaml';
import { isRecord } from '../../core/support/collections.ts';
import { SetupError } from '../../core/support/errors.ts';
import { type JsonRecord, parseJsonRecords } from '../../datahub/files/json-records.ts';
import { isPipe } from '../../util/pipes.ts';
import { readTextFile } from '../../util/text-file.ts';
import { readYamlFile } from '../../util/yaml-file.ts';
import { type Operation, operation, operationList, parseOperations } from './operation.ts';

/** Metadata files can be large, and so are told by a key of theirs before anything is parsed. */
const METADATA_KEY = /"(entityUrn|proposedSnapshot)"\s*:/;

export type ChangeFile = { operations: Operation[] } | { path: string; records: JsonRecord[] };

/** A list of operations in YAML or JSON, or a DataHub metadata file. */
export async function readChangeFile(path: string): Promise<ChangeFile> {
  const text = await readTextFile(path);
  if (METADATA_KEY.test(text)) return { path, records: parseJsonRecords(path, text) };

  if (await isPipe(path)) return { operations: parsePiped(path, text) };
  const file = await readYamlFile(path);
  if (Array.isArray(file.value)) return { operations: file.parse(operationList) };
  if (isRecord(file.value) && ('op' in file.value || 'dataset' in file.value))
    return { operations: [file.parse(operation)] };
  const isEmpty = isRecord(file.value) && Object.keys(file.value).length === 0;
  throw new SetupError(
    isEmpty
      ? `${path} is empty.`
      : `${path} is neither a list of changes nor a DataHub metadata file; a policy goes with --candidate-policy.`,
  );
}

function parsePiped(path: string, text: string): Operation[] {
  const document = parseDocument(text, { logLevel: 'error' });
  const line = document.errors[0]?.linePos?.[0].line;
  if (document.errors.length > 0) throw new SetupError(`${path}:${line}: not valid YAML.`);
  return parseOperations([document.toJS() ?? []].flat());
}
