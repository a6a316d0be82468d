import { entityType } from '../model/entities.ts';
import { valuesAt } from '../model/json.ts';
import type { ChangeLog } from '../model/records.ts';

export function deletesEntity(event: ChangeLog): boolean {
  return event.changeType === 'DELETE' && event.aspectName === entityType(event.entityType).keyAspect;
}

/** The searchable fields that are indexed here, by the aspect that holds each. */
const searchable: Record<string, [field: string, path: string[]] | undefined> = {
  querySubjects: ['entities', ['subjects', '*', 'entity']],
  queryProperties: ['source', ['source']],
  dataProcessInstanceProperties: ['created', ['created', 'time']],
  // The newer `outputEdges` are not searchable.
  dataProcessInstanceOutput: ['outputs', ['outputs', '*']],
};

/** Which entities exist, and which of them are soft-deleted. Of a version set, search shows only the latest. */
export class SearchIndex {
  readonly #urnsByType = new Map<string, Set<string>>();
  readonly #softDeleted = new Set<string>();
  readonly #versions = new Map<string, { set: unknown; sortId: string }>();
  readonly #documents = new Map<string, Record<string, unknown[]>>();

  apply(event: ChangeLog): void {
    const { entityUrn: urn } = event;
    const urns = this.#urnsByType.get(event.entityType) ?? new Set();
    this.#urnsByType.set(event.entityType, urns.add(urn));
    if (deletesEntity(event)) urns.delete(urn);
    const [field, path = []] = searchable[event.aspectName] ?? [];
    if (field) this.#documents.set(urn, { ...this.#documents.get(urn), [field]: valuesAt(event.aspect, path) });
    if (deletesEntity(event)) this.#documents.delete(urn);
    if (deletesEntity(event) || event.aspectName === 'versionProperties') {
      const [set] = valuesAt(event.aspect, ['versionSet']);
      const [sortId] = valuesAt(event.aspect, ['sortId']);
      if (set && typeof sortId === 'string') this.#versions.set(urn, { set, sortId });
      else this.#versions.delete(urn);
    }
    if (deletesEntity(event) || event.aspectName === 'status') {
      if (valuesAt(event.aspect, ['removed'])[0] === true) this.#softDeleted.add(urn);
      else this.#softDeleted.delete(urn);
    }
  }

  urns(type: string, includeSoftDeleted: boolean): string[] {
    return [...(this.#urnsByType.get(type) ?? [])].filter(
      (urn) => (includeSoftDeleted || !this.#softDeleted.has(urn)) && !this.#isSuperseded(urn),
    );
  }

  valuesOf(urn: string, field: string): unknown[] {
    if (field === 'urn') return [urn];
    return this.#documents.get(urn)?.[field.replace(/\.keyword$/, '')] ?? [];
  }

  #isSuperseded(urn: string): boolean {
    const own = this.#versions.get(urn);
    return !!own && [...this.#versions.values()].some(({ set, sortId }) => set === own.set && sortId > own.sortId);
  }
}
