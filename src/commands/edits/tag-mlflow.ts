import { type Configuration, writeSettingsOf } from '../../config/config.ts';
import { publicUrlOf } from '../../config/operation-settings.ts';
import type { VerdictSummary } from '../../core/gate/summary.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { Mlflow } from '../../mlflow/client.ts';
import type { MlflowSettings } from '../../mlflow/http.ts';
import { VerdictTags, tagChanges } from '../../mlflow/verdict-tags.ts';
import type { OneOffWriter } from './one-off-writer.ts';

interface Tagging {
  settings: MlflowSettings;
  configuration: Configuration;
  summaries: ReadonlyMap<string, VerdictSummary>;
  /** These are all the verdicts that there are, so any other version loses its tags. */
  isWhole: boolean;
}

/** Brings the tags in MLflow into line with some verdicts. A failure is recorded, and not thrown. */
export async function tagMlflow(
  { settings, configuration, summaries, isWhole }: Tagging,
  writer: OneOffWriter,
): Promise<void> {
  const pageUrl = publicUrlOf(configuration.file.server, configuration.variables);
  const tags = new VerdictTags(new Mlflow(settings), { ...writeSettingsOf(configuration), pageUrl });
  try {
    for (const change of tagChanges(await tags.present(), tags.wanted(summaries))) {
      if (!isWhole && !change.after) continue;
      if (!writer.isDryRun) await writer.announce(tags.decisionOn(change));
      await writer.record([
        writer.isDryRun ? { ...tags.decisionOn(change), outcome: 'dry-run' } : await tags.write(change),
      ]);
    }
  } catch (error) {
    await writer.record([
      {
        kind: 'mlflowTags',
        outcome: 'failed',
        target: 'MLflow',
        summary: 'bring our tags up to date',
        reason: reasonOf(error),
      },
    ]);
  }
}
