import { setTimeout as sleep } from 'node:timers/promises';
import { keyAspectOf } from '../../core/facts/aspects.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import type { Gms } from '../../datahub/gms/client.ts';
import { hasPlatformResources } from '../../datahub/gms/platform-resources.ts';
import { isForbidden } from '../../datahub/gms/refusals.ts';
import { type WriteKind, type WriteSettings, proposal } from '../../datahub/writes/change.ts';
import { runChange } from '../../datahub/writes/runs.ts';
import { changesFor, readTarget } from '../../datahub/writes/targets.ts';
import { Writer } from '../../datahub/writes/writer.ts';
import { NO_ALERT_RECORD } from '../../sinks/slack/alert-record.ts';
import { type Checklist, type Outcome, failure, warning } from './checklist.ts';
import { isAllowed } from './datahub.ts';
import { type Scratch, scratchOf } from './scratch.ts';

const MAX_SUMMARY_LAG_MS = 20_000;

type Kind = WriteKind | 'alertRecord';

/** Makes each kind of write with the watcher's own code, which reads it back, on entities that are then erased. */
export async function proveWriteBack(
  list: Checklist,
  gms: Gms,
  settings: WriteSettings,
  keepsAlertRecord: boolean,
): Promise<void> {
  const scratch = scratchOf(settings.prefix);
  const run = runChange(scratch.diff, settings);
  // Any other failure of this read shows again in the test itself, which says what it means.
  const hasRecord = keepsAlertRecord && (await hasPlatformResources(gms).catch(() => true));
  if (keepsAlertRecord && !hasRecord) await list.run('alertRecord', async () => warning(NO_ALERT_RECORD));
  const kinds: Kind[] = [...settings.kinds, ...(hasRecord ? (['alertRecord'] as const) : [])];
  const targets: Record<Kind, string> = {
    tags: scratch.model,
    properties: scratch.model,
    link: scratch.model,
    dossier: scratch.model,
    assetTags: scratch.table,
    incidents: scratch.incident,
    runs: run.urn,
    alertRecord: scratch.resource,
  };
  // An incident goes before its table.
  const urns = [
    ...new Set(kinds.flatMap((kind) => (kind === 'incidents' ? [targets[kind], scratch.table] : targets[kind]))),
  ].sort((a, b) => Number(a === scratch.table) - Number(b === scratch.table));

  // Erasing first also removes what an interrupted run left.
  const mayErase = await list.run('scratch', async () => {
    const denied: string[] = [];
    for (const urn of urns) if (!(await isAllowed(gms.erase(urn)))) denied.push(entityTypeOf(urn));
    return denied.length === 0
      ? 'The token may erase what this test writes.'
      : failure(
          `Nothing was written, since it could not be erased again; for this test, give the token's user DELETE_ENTITY on ${denied.join(', ')}.`,
        );
  });
  if (!mayErase) return list.skip(kinds, 'write-back.scratch');

  for (const kind of kinds) {
    await list.run(kind, async () => {
      const warnings: string[] = [];
      const writer = new Writer(gms, (message) => warnings.push(message));
      const urn = targets[kind];
      try {
        if (kind === 'runs') await writer.create(urn, run.change);
        else if (kind === 'alertRecord')
          await writer.create(urn, { ...run.change, proposals: [resourceProposal(urn)] });
        else await reconcile(gms, writer, scratch, urn, { ...settings, kinds: [kind] });
      } catch (error) {
        if (isForbidden(error))
          return failure(
            `DataHub refuses it; give the token's user EDIT_ENTITY on ${needs(kind, urn)}, or set writeBack.${kind} to false.`,
          );
        return failure(reasonOf(error));
      }
      return warnings.length > 0
        ? warning(warnings.join(' '))
        : `Written to a scratch ${entityTypeOf(urn)}, and read back.`;
    });
  }
  await list.run('erase', () => eraseAll(gms, scratch, urns));
}

function needs(kind: Kind, urn: string): string {
  return kind === 'incidents' ? 'incident (and, for this test, dataset)' : entityTypeOf(urn);
}

async function reconcile(
  gms: Gms,
  writer: Writer,
  scratch: Scratch,
  urn: string,
  settings: WriteSettings,
): Promise<void> {
  // Archived from its first moment, the model is in no watcher's scope.
  await gms.propose([
    urn === scratch.model
      ? proposal('UPSERT', urn, 'globalTags', { tags: [{ tag: 'urn:li:tag:mlflow_archived' }] })
      : proposal('UPSERT', scratch.table, 'status', { removed: false }),
  ]);
  const wanted = scratch.wantedOn(urn);
  const entity = await readTarget(gms, urn, wanted, settings.kinds);
  const situation = { entity, wanted, settings, now: Date.now() };
  const [change] = changesFor(situation);
  if (!change) throw new SetupError('DataHub accepted the scratch entity but does not show it.');
  await writer.apply(situation, change.key);
}

function resourceProposal(urn: string): ReturnType<typeof proposal> {
  const info = { resourceType: 'regateDoctor', primaryKey: urn, value: { blob: '{}', contentType: 'JSON' } };
  return proposal('UPSERT', urn, 'platformResourceInfo', info);
}

async function eraseAll(gms: Gms, scratch: Scratch, urns: readonly string[]): Promise<string | Outcome> {
  const isSettled = !urns.includes(scratch.incident) || (await isIncidentNoted(gms, scratch).catch(() => false));
  const left: string[] = [];
  for (const urn of urns) {
    const isGone = await gms
      .erase(urn)
      .then(async () => !(await exists(gms, urn)))
      .catch(() => false);
    if (!isGone) left.push(urn);
  }
  if (left.length > 0) return failure(`Cannot erase ${left.join(', ')}; use datahub delete --hard --urn on each.`);
  return isSettled
    ? "The scratch entities are erased. The definitions of regate's tags and properties stay, for the watcher."
    : warning(`DataHub is slow to note incidents, and may bring back ${scratch.table}; run this again to erase it.`);
}

/** DataHub notes an incident on its table a moment later, which would bring an erased table back. */
async function isIncidentNoted(gms: Gms, { incident, table }: Scratch): Promise<boolean> {
  if (!(await exists(gms, incident))) return true;
  for (const deadline = Date.now() + MAX_SUMMARY_LAG_MS; Date.now() < deadline; await sleep(200))
    if ((await gms.get('dataset', [table], ['incidentsSummary'])).length > 0) return true;
  return false;
}

async function exists(gms: Gms, urn: string): Promise<boolean> {
  const type = entityTypeOf(urn);
  return (await gms.get(type, [urn], [keyAspectOf(type)])).length > 0;
}
