import { type Baselines, type DatedSchema, shapesOf } from '../../core/facts/baselines.ts';
import { type PropertiesVersion, firstSettingsIn } from '../../core/facts/deployment-history.ts';
import type { Settings } from '../../core/facts/deployment-settings.ts';
import type { FactUpdate } from '../../core/facts/project.ts';
import { getOrCreate } from '../../core/support/collections.ts';

/** The past as metadata files tell it: each record of an aspect is a version of it. */
export class FileBaselines implements Baselines {
  readonly #versions = new Map<string, PropertiesVersion[]>();
  #count = 0;

  static follows(aspectName: string): boolean {
    return ['schemaMetadata', 'mlModelProperties', 'mlModelDeploymentProperties'].includes(aspectName);
  }

  note({ holder, slot, fact, recordedAt = 0 }: FactUpdate): void {
    if (!FileBaselines.follows(slot)) return;
    getOrCreate(this.#versions, holder, () => []).push({
      facts: { [slot]: fact },
      since: recordedAt,
      position: this.#count++,
    });
  }

  schemaAt(dataset: string, time: number): Promise<DatedSchema | undefined> {
    const versions = (this.#versions.get(dataset) ?? []).filter(({ facts }) => facts.schemaMetadata?.length);
    const version = versions.findLast(({ since }) => since <= time) ?? versions[0];
    return Promise.resolve(version && { since: version.since, columns: shapesOf(version.facts.schemaMetadata ?? []) });
  }

  firstSettings(model: string, deployment: string): Promise<Settings | undefined> {
    const [ofDeployment = [], ofModel = []] = [this.#versions.get(deployment), this.#versions.get(model)];
    return Promise.resolve(firstSettingsIn(deployment, ofDeployment, ofModel)?.settings);
  }
}
