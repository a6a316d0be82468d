import {
  type AspectRecord,
  PII,
  column,
  columnTagged,
  dataset,
  deployment,
  deprecated,
  incident,
  lineage,
  mlModel,
  modelProperties,
  owned,
  record,
  table,
} from '../harness/estate.ts';
import { customers, features } from './estate.ts';

// A wider estate for the page: three teams' models on a few shared tables, and then a bad day.

const TEAMS = {
  crm: 'CRM engineering',
  commerce: 'Commerce data',
  growth: 'Growth ML',
  risk: 'Risk ML',
  supply: 'Supply ML',
};
const DOMAINS = { growth: 'Marketing', risk: 'Fraud', supply: 'Logistics' };
const group = (team: keyof typeof TEAMS): string => `urn:li:corpGroup:${team}`;

const orders = dataset('shop.orders', 'postgres');
const payments = dataset('billing.payments', 'postgres');
const clicks = dataset('web.clicks', 'kafka');
const orderFeatures = dataset('analytics.order_features');
const paymentFeatures = dataset('analytics.payment_features');
const sessions = dataset('analytics.sessions');
const stock = dataset('analytics.stock_levels');
const labels = dataset('analytics.labels');
const neverIngested = dataset('vendor/weather', 's3');

/** Each column with the one that it is computed from. */
function derived(urn: string, sources: Record<string, [table: string, column: string]>): AspectRecord[] {
  const columns = Object.entries(sources).map(([name, source]): [string, string[]] => [name, [column(...source)]]);
  const upstreams = new Set(Object.values(sources).map(([upstream]) => upstream));
  return [...table(urn, Object.keys(sources)), lineage(urn, [...upstreams], Object.fromEntries(columns))];
}

type Team = keyof typeof DOMAINS;

const registered = (name: string): string => `urn:li:mlModelGroup:(urn:li:dataPlatform:mlflow,${name},PROD)`;

function version(
  urn: string,
  name: string,
  label: string | undefined,
  inputs: string[],
  deployments?: string[],
): AspectRecord {
  const customProperties = { 'regate.label': label && column(labels, label) };
  return modelProperties(urn, inputs, { customProperties, deployments, groups: [registered(name)] });
}

/** A registered model whose first version serves. */
function teamModel(team: Team, name: string, label: string | undefined, ...inputs: string[]): AspectRecord[] {
  const endpoint = deployment(`${name.replaceAll('_', '-')}-prod`);
  return [
    record(registered(name), 'mlModelGroupProperties', {}),
    owned(registered(name), group(team)),
    record(registered(name), 'domains', { domains: [`urn:li:domain:${team}`] }),
    version(mlModel(`${name}_1`), name, label, inputs, [endpoint]),
    record(endpoint, 'mlModelDeploymentProperties', { status: 'IN_SERVICE', customProperties: { InstanceCount: '2' } }),
  ];
}

function challenger(name: string, label: string, ...inputs: string[]): AspectRecord {
  return version(mlModel(`${name}_2`), name, label, inputs);
}

const area = column(features, 'home_area');
const tenure = column(features, 'tenure_days');
const basket = column(orderFeatures, 'basket_size');
const spend = column(orderFeatures, 'spend_90d');
const refunds = column(orderFeatures, 'refund_rate');
const declines = column(paymentFeatures, 'declines_7d');
const disputes = column(paymentFeatures, 'open_disputes');
const visits = column(sessions, 'visits_30d');
const onHand = column(stock, 'on_hand');

export const widerEstate = [
  ...Object.entries(TEAMS).map(([id, displayName]) =>
    record(`urn:li:corpGroup:${id}`, 'corpGroupInfo', { displayName, admins: [], members: [], groups: [] }),
  ),
  ...Object.entries(DOMAINS).map(([id, name]) => record(`urn:li:domain:${id}`, 'domainProperties', { name })),
  ...table(orders, ['items', 'total', 'refunded', 'delivered_at', 'cancelled_at']),
  ...table(payments, ['declined', 'disputed']),
  ...table(clicks, ['page', 'campaign']),
  ...table(stock, ['on_hand', 'sold_out']),
  owned(customers, group('crm')),
  ...[orders, payments].map((urn) => owned(urn, group('commerce'))),
  ...derived(orderFeatures, {
    basket_size: [orders, 'items'],
    spend_90d: [orders, 'total'],
    refund_rate: [orders, 'refunded'],
  }),
  ...derived(paymentFeatures, { declines_7d: [payments, 'declined'], open_disputes: [payments, 'disputed'] }),
  ...derived(sessions, { visits_30d: [clicks, 'page'] }),
  ...derived(labels, {
    next_year_spend: [orderFeatures, 'spend_90d'],
    responded: [clicks, 'campaign'],
    charged_back: [payments, 'disputed'],
    returned: [orders, 'refunded'],
    cancelled: [orders, 'cancelled_at'],
    days_to_deliver: [orders, 'delivered_at'],
    sold_out: [stock, 'sold_out'],
  }),

  ...teamModel('growth', 'lifetime_value', 'next_year_spend', tenure, basket),
  ...teamModel('growth', 'campaign_response', 'responded', area, visits, spend),
  ...teamModel('growth', 'next_best_offer', 'responded', visits, basket),
  ...teamModel('growth', 'newsletter_timing', undefined, tenure),
  ...teamModel('risk', 'card_fraud', 'charged_back', area, declines, spend),
  ...teamModel('risk', 'account_takeover', 'charged_back', declines, visits),
  ...teamModel('risk', 'return_abuse', 'returned', disputes, basket),
  ...teamModel('risk', 'order_cancellation', 'cancelled', refunds, tenure),
  ...teamModel('supply', 'delivery_time', 'days_to_deliver', area, basket),
  ...teamModel('supply', 'stock_out', 'sold_out', onHand, neverIngested),
  ...teamModel('supply', 'courier_staffing', 'days_to_deliver', basket, neverIngested),
  challenger('lifetime_value', 'next_year_spend', tenure, basket, area),
  challenger('card_fraud', 'charged_back', declines, spend),
  challenger('order_cancellation', 'cancelled', refunds, tenure, basket),
];

const isLate = ({ urn, aspect }: AspectRecord): boolean =>
  aspect === 'upstreamLineage' && [sessions, paymentFeatures, orderFeatures].includes(urn);

/** The same estate as a team comes by it: at first three tables have no column lineage, and then one after another gets it. */
export const rollout: AspectRecord[][] = [
  widerEstate.map((each) => (isLate(each) ? { ...each, value: { ...each.value, fineGrainedLineages: [] } } : each)),
  ...widerEstate.filter(isLate).map((each) => [each]),
];

export const badDay = [columnTagged(customers, 'postcode', PII), deprecated(sessions)];

/** An incident that comes and goes, so that there is something to see the page follow. */
export function paymentsIncident(isActive: boolean): AspectRecord {
  const title = 'Duplicate rows after a failover';
  return incident('payments-failover', [payments], { title, state: isActive ? 'ACTIVE' : 'RESOLVED' });
}
