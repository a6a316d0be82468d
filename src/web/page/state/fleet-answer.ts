import type { Facets } from '../../../server/api/fleet-search.ts';
import type { FleetRow } from '../../../server/api/fleet.ts';
import type { ModelSyncStatus } from '../../../watcher/status.ts';

/** What the page reads of `GET /models`. */
export interface FleetAnswer {
  total: number;
  models: (FleetRow & { currency: ModelSyncStatus })[];
  next: string | null;
  facets: Facets;
  passingWithWaivers: number;
}
