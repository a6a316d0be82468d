import type { Command } from 'commander';
import { withState } from '../commands/common/running-state.ts';
import { historyText } from '../commands/status/text.ts';
import { NO_HISTORY } from '../core/facts/baselines.ts';
import { CatalogReader, type CatalogSource } from '../core/facts/catalog.ts';
import { type Entity, assembleEntity } from '../core/facts/entity.ts';
import { findAmong, findVersionOrGroup } from '../core/gate/find-model.ts';
import { isModel } from '../core/urn/urn.ts';
import { historyOf } from '../store/diff-stream.ts';
import { compareIds } from '../store/logs.ts';
import type { State } from '../store/state.ts';
import { pointingAt, readEntities } from '../store/stored-entities.ts';
import { listWaivers } from '../store/stored-waivers.ts';
import { allModels } from '../store/verdicts.ts';
import { type CommonFlags, MODEL_NAME, withCommonOptions } from './options.ts';
import { print, warn } from './output.ts';

export function addHistoryCommand(program: Command): void {
  withCommonOptions(program.command('history'))
    .description("print a model's changes of verdict, oldest first; as JSON, one to a line")
    .argument('<model>', MODEL_NAME)
    .action(async (name: string, { config, format }: CommonFlags) => {
      const { entries, waivers } = await withState(config, async (state) => {
        const histories = await Promise.all((await versionsNamed(state, name)).map((urn) => historyOf(state, urn)));
        return {
          entries: histories.flat().sort((a, b) => compareIds(a.diff.id, b.diff.id)),
          waivers: await listWaivers(state),
        };
      });
      const diffs = entries.map(({ diff }) => diff);
      if (diffs.length === 0) warn('The watcher has no diff for this model. It may never have been in scope.');
      await print(
        format === 'json' ? diffs.map((diff) => `${JSON.stringify(diff)}\n`).join('') : historyText(diffs, waivers),
      );
    });
}

/** Deleted and old versions too, since those have a history. */
async function versionsNamed(state: State, name: string): Promise<string[]> {
  const known = await allModels(state);
  const version = findAmong(known, name);
  if (version) return [version];
  const found = await findVersionOrGroup(new CatalogReader(asStored(state)), known, name);
  return isModel(found) ? [found] : pointingAt(state, 'members', [found]);
}

/** Every model is mirrored, so finding one by name needs no DataHub. */
function asStored(state: State): CatalogSource {
  const entityOf = async (urn: string): Promise<Entity> => {
    const [stored] = await readEntities(state, [urn]);
    return (
      stored?.entity ??
      assembleEntity(
        urn,
        [],
        (await pointingAt(state, 'members', [urn])).map((model) => ['members', model]),
      )
    );
  };
  return { load: (urns) => Promise.all(urns.map(entityOf)), baselines: NO_HISTORY };
}
