import { auditLogOf } from '../../config/config.ts';
import { SetupError } from '../../core/support/errors.ts';
import type { OpenCatalog } from '../common/open-catalog.ts';
import { Editor } from './editor.ts';
import { OneOffWriter } from './one-off-writer.ts';

/** Unless confirmed, its edits are a dry run. */
export async function openEditor(
  opened: OpenCatalog,
  { by, confirm, warn }: { by: string; confirm: boolean; warn: (message: string) => void },
): Promise<Editor> {
  if (confirm && opened.files)
    throw new SetupError('--confirm changes DataHub and has to read from it too; leave out --from.');
  const source = opened.files ?? (await opened.connect());
  const gms = confirm ? await opened.connect() : undefined;
  const writer = await OneOffWriter.open(source, gms, { file: auditLogOf(opened.configuration), by, warn });
  return new Editor(source, gms, writer);
}
