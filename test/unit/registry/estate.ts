import { PII, column, columnTagged, dataset, lineage, piiDefined, table } from '../../../dev/harness/estate.ts';
import { NOW } from '../../support/gate.ts';

export const customers = dataset('shop.raw.customers');
export const features = dataset('shop.analytics.features');
export const COLUMNS = ['customer_id', 'spend', 'visits', 'home', 'refunded', 'churned'];

/** `home` comes from a PII column, and `refunded` from the label. */
export const shop = [
  piiDefined,
  ...table(customers, ['customer_id', 'amount', 'logins', 'postcode', 'left_on'], NOW),
  columnTagged(customers, 'postcode', PII),
  ...table(features, COLUMNS, NOW),
  lineage(features, [customers], {
    customer_id: [column(customers, 'customer_id')],
    spend: [column(customers, 'amount')],
    visits: [column(customers, 'logins')],
    home: [column(customers, 'postcode')],
    churned: [column(customers, 'left_on')],
    refunded: [column(features, 'churned')],
  }),
];

export const loggedFeatures = { name: 'analytics.features', columns: COLUMNS };
/** A version whose run says all there is to say. */
export const trainedOn = (...signature: string[]) => ({
  signature,
  datasets: [loggedFeatures],
  params: { target: 'churned' },
});
