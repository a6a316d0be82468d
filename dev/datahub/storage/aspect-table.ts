import type { Row } from '../model/records.ts';

const keptVersions = 20;

/** GMS's SQL table: the versioned aspects of every entity, readable as soon as they are written. */
export class AspectTable {
  /** URN, then aspect name, then versions from oldest to newest. */
  readonly #entities = new Map<string, Map<string, Row[]>>();
  /** No deletion takes anything from here, as none does from the search index's mapping. */
  readonly definitionsEverStored: Row['value'][] = [];

  urns(): string[] {
    return [...this.#entities.keys()];
  }

  has(urn: string): boolean {
    return this.#entities.has(urn);
  }

  aspectNames(urn: string): string[] {
    return [...(this.#entities.get(urn)?.keys() ?? [])];
  }

  /** Version 0 is the current value, and 1 the first ever written. */
  get(urn: string, aspect: string, version = 0): Row | undefined {
    const history = this.history(urn, aspect);
    return version === 0 ? history.at(-1) : history.find((row) => row.systemMetadata.version === `${version}`);
  }

  history(urn: string, aspect: string): Row[] {
    return this.#entities.get(urn)?.get(aspect) ?? [];
  }

  /** A row with the current version number replaces the current row. Any other archives it. */
  put(urn: string, aspect: string, row: Row): void {
    if (aspect === 'propertyDefinition') this.definitionsEverStored.push(row.value);
    const older = this.history(urn, aspect).filter((old) => old.systemMetadata.version !== row.systemMetadata.version);
    const aspects = this.#entities.get(urn) ?? new Map<string, Row[]>();
    this.#entities.set(urn, aspects.set(aspect, [...older, row].slice(-keptVersions)));
  }

  dropCurrent(urn: string, aspect: string): void {
    this.history(urn, aspect).pop();
  }

  deleteAspect(urn: string, aspect: string): void {
    this.#entities.get(urn)?.delete(aspect);
  }

  deleteEntity(urn: string): void {
    this.#entities.delete(urn);
  }
}
