const keptForMs = 600_000;

/** GMS's cache in front of the search index. No write invalidates it. */
export class SearchCache {
  readonly #entries = new Map<string, { hits: string[]; at: number }>();

  hitsOf(request: string, search: () => string[]): string[] {
    const kept = this.#entries.get(request);
    if (kept && Date.now() - kept.at < keptForMs) return kept.hits;
    const hits = search();
    this.#entries.set(request, { hits, at: Date.now() });
    return hits;
  }
}
