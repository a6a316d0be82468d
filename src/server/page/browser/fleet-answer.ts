import type { ModelCurrency } from '../../../mirror/currency.ts';
import type { Facets } from '../../api/fleet-search.ts';
import type { FleetRow } from '../../api/fleet.ts';

/** What the page reads of `GET /models`. */
export interface FleetAnswer {
  total: number;
  models: (Omit<FleetRow, 'open'> & { currency: ModelCurrency })[];
  next: string | null;
  facets: Facets;
  passingWithWaivers: number;
}
