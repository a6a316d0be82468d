/** How a deployment of DataHub can differ from the usual one in what it answers. All are off by default. */
export interface Quirks {
  /** Elasticsearch fails on timeseries aspects. A batch read then leaves them out and answers 200, and their own route answers 500. */
  timeseriesIndexFails?: boolean;
  /** `SEARCH_SERVICE_ENABLE_CACHE=true`: the hits of a search or a scroll are kept for ten minutes, unless the caller skips the cache. */
  cachesSearches?: boolean;
  /** `listUrns` rounds `start` down to a multiple of `count`. */
  onCassandra?: boolean;
  /** With no retention policy, only an aspect's current version can be read. Its number still rises. */
  keepsNoHistory?: boolean;
}
