/** What the facts leave out, since no rule needs it: who reads an asset. Each call rejects if it cannot tell. */
export interface DownstreamSource {
  /** The datasets, jobs, charts and dashboards that name it as an input. */
  readersOf(urn: string): Promise<Found<string>>;
  /** The saved queries on any of these, each with those that it is on. */
  queriesOn(datasets: readonly string[]): Promise<Found<{ urn: string; subjects: string[] }>>;
  /** Of charts, dashboards and queries. One that is left out is known by its URN alone. */
  describe(urns: readonly string[]): Promise<Description[]>;
}

export interface Found<T> {
  items: T[];
  isCutShort: boolean;
}

export interface Description {
  urn: string;
  name?: string;
  owners: string[];
  isRemoved: boolean;
}
