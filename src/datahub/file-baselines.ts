import type { Facts } from '../facts/aspects.ts';
import { type Baselines, type DatedSchema, shapesOf } from '../facts/baselines.ts';
import { type Settings, isInTransit, settingsOf } from '../facts/deployment-settings.ts';
import type { FactUpdate } from '../facts/project.ts';
import { getOrCreate } from '../support/collections.ts';

interface Version {
  facts: Facts;
  since: number;
  /** Its place among all the records. */
  position: number;
  /** The other URNs that a deployment is named by. */
  aliases: string[];
}

/** The past as metadata files tell it: each record of an aspect is a version of it. */
export class FileBaselines implements Baselines {
  readonly #versions = new Map<string, Version[]>();
  #count = 0;

  static follows(aspectName: string): boolean {
    return ['schemaMetadata', 'mlModelProperties', 'mlModelDeploymentProperties'].includes(aspectName);
  }

  note({ holder, slot, fact, edges, recordedAt = 0 }: FactUpdate): void {
    if (!FileBaselines.follows(slot)) return;
    getOrCreate(this.#versions, holder, () => []).push({
      facts: { [slot]: fact },
      since: recordedAt,
      position: this.#count++,
      aliases: edges.map(([, target]) => target),
    });
  }

  schemaAt(dataset: string, time: number): Promise<DatedSchema | undefined> {
    const versions = (this.#versions.get(dataset) ?? []).filter(({ facts }) => facts.schemaMetadata?.length);
    const version = versions.findLast(({ since }) => since <= time) ?? versions[0];
    return Promise.resolve(version && { since: version.since, columns: shapesOf(version.facts.schemaMetadata ?? []) });
  }

  firstSettings(model: string, deployment: string): Promise<Settings | undefined> {
    const versions = this.#versions.get(deployment) ?? [];
    const names = [deployment, ...versions.flatMap(({ aliases }) => aliases)];
    const linked = this.#versions
      .get(model)
      ?.find(({ facts }) => facts.mlModelProperties?.deployments.some((link) => names.includes(link)));
    // Within one ingestion, the order of the model and its endpoint says nothing.
    const alongside = versions.findIndex(({ since }) => since > 0 && since === linked?.since);
    const inForce =
      alongside >= 0 ? alongside : versions.findLastIndex(({ position }) => position < (linked?.position ?? 0));
    const first = versions.slice(Math.max(inForce, 0)).find(({ facts }) => !isInTransit(facts));
    return Promise.resolve(linked && first && settingsOf(first.facts, linked.facts));
  }
}
