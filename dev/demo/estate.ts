import {
  column,
  columnLineage,
  dataJob,
  dataset,
  feature,
  job,
  lineage,
  mlFeature,
  mlModel,
  model,
  table,
  tagged,
} from '../harness/estate.ts';

export const customers = dataset('crm.customers', 'postgres');
const landed = dataset('raw.customers');
const cleaned = dataset('staging.customers');
export const features = dataset('analytics.customer_features');
const homeArea = mlFeature('home_area');

export const churn = mlModel('churn');
const upsell = mlModel('upsell');
const demand = mlModel('demand');
export const models = [churn, upsell, demand];

/** `postcode` reaches two of the three models under another name. `demand` reads the same table, but not that column. */
export const estate = [
  ...table(customers, ['customer_id', 'postcode', 'signed_up_at']),
  ...table(landed, ['customer_id', 'postcode', 'signed_up_at']),
  job(dataJob('load_customers'), [customers], [landed], {
    fineGrainedLineages: columnLineage(landed, {
      customer_id: [column(customers, 'customer_id')],
      postcode: [column(customers, 'postcode')],
      signed_up_at: [column(customers, 'signed_up_at')],
    }),
  }),
  ...table(cleaned, ['postal_code', 'signed_up_at']),
  lineage(cleaned, [landed], {
    postal_code: [column(landed, 'postcode')],
    signed_up_at: [column(landed, 'signed_up_at')],
  }),
  ...table(features, ['home_area', 'tenure_days']),
  lineage(features, [cleaned], {
    home_area: [column(cleaned, 'postal_code')],
    tenure_days: [column(cleaned, 'signed_up_at')],
  }),
  ...feature(homeArea, [features], { source_column: 'home_area' }),

  ...model(churn, [column(features, 'home_area'), column(features, 'tenure_days')]),
  tagged(churn, 'urn:li:tag:tier-1'),
  ...model(upsell, undefined, { mlFeatures: [homeArea] }),
  ...model(demand, [column(features, 'tenure_days')]),
];
