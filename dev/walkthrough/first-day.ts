import { isDeepStrictEqual } from 'node:util';
import type { CheckReport } from '../../src/core/gate/check-models.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { nameOf, shortName } from '../../src/core/urn/urn.ts';
import { type Observer, expect, isSilent } from './observer.ts';
import type { Team } from './team.ts';

const columns = (table: string, ...names: string[]): string[] =>
  names.map((name) => `postgres:shop.analytics.${table}#${name}`);
const [CHURNED] = columns('churn_labels', 'churned');
const [NEEDS_AGENT] = columns('customer_activity', 'needs_agent');

/** What `train.py` really gives each champion, and whether its run names a table. Nothing names support_load's label. */
const TRUTH: Record<string, { inputs: string[]; label?: string; namesItsTable: boolean }> = {
  churn_1: {
    inputs: columns('customer_features', 'monthly_spend', 'support_tickets', 'tenure_days'),
    label: CHURNED,
    namesItsTable: true,
  },
  support_load_1: { inputs: columns('customer_activity', 'annual_fee', 'months_active'), namesItsTable: false },
  upgrade_1: {
    inputs: columns('upgrade_history', 'full_years', 'signup_weekday'),
    label: columns('upgrade_history', 'upgraded')[0],
    namesItsTable: true,
  },
  early_churn_1: {
    inputs: columns('customer_features', 'support_tickets', 'tenure_days'),
    label: CHURNED,
    namesItsTable: false,
  },
  ticket_risk_1: { inputs: columns('customer_activity', 'months_active'), label: NEEDS_AGENT, namesItsTable: false },
  escalation_1: {
    inputs: columns('customer_activity', 'annual_fee', 'months_active'),
    label: NEEDS_AGENT,
    namesItsTable: true,
  },
};

export const version = (number: number): string => `urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn_${number},PROD)`;

/** A column of MLflow's own record of a dataset is in no table. */
function knownInputsOf({ inputs }: ModelReport): string[] {
  return inputs
    .flatMap(({ urn, origin }) => (origin === 'possible' || origin === 'guess' ? [] : shortName(urn)))
    .filter((name) => !name.startsWith('mlflow:'))
    .sort();
}

async function champions(see: Observer, ...args: string[]): Promise<[ModelReport, (typeof TRUTH)[string]][]> {
  const { output } = await see.quietly('check', '--all', '--format', 'json', ...args);
  const serving = (JSON.parse(output) as CheckReport).models.filter((model) => model.serving);
  expect(
    isDeepStrictEqual(serving.map(({ urn }) => nameOf(urn)).sort(), Object.keys(TRUTH).sort()),
    'every champion to be checked',
  );
  return serving.map((model) => [model, TRUTH[nameOf(model.urn)] as (typeof TRUTH)[string]]);
}

/** The first check, with nothing declared, and then with the one policy that regate drafts. */
export async function checkOnTheFirstDay(see: Observer): Promise<void> {
  expect(isSilent(await see.news()), 'no alert');
  expect((await see.regate('check', '--all')) === 3, 'the check to say that some models cannot be judged yet');
  for (const [model, { inputs, namesItsTable }] of await champions(see)) {
    const name = shortName(model.urn);
    expect(see.verdictOf(model.urn) === model.verdict, `the watcher to have the same verdict on ${name}`);
    expect(
      isDeepStrictEqual(knownInputsOf(model), namesItsTable ? inputs : []),
      `the right inputs for ${name}, and no others`,
    );
    expect(namesItsTable || model.gaps.length === 1, `one gap for the missing link of ${name}`);
  }

  await see.regate('fix', '--all', '--owner', 'ml-platform', '--confirm');
  const policy = await see.save('models.yaml', 'declare', '--all', '--suggest');
  expect(
    (await see.regate('check', '--all', '--policy', policy)) === 0,
    'the check to succeed with the drafted policy',
  );
  for (const [model, { inputs, label }] of await champions(see, '--policy', policy)) {
    const isRight =
      isDeepStrictEqual(knownInputsOf(model), inputs) && (model.label && shortName(model.label)) === label;
    expect(isRight && model.labelOrigin !== 'guess', `a right entry for ${shortName(model.urn)}`);
  }
  expect(isSilent(await see.news()), 'still no alert');
}

/** Nothing is ingested in between, since no ingestion would carry the alias. */
export async function promoteALeakyVersion(team: Team, see: Observer): Promise<void> {
  const leaky = version(2);
  expect(see.verdictOf(leaky) === undefined, 'the old experiment to be out of scope');
  await team.moveChampion(2);
  await see.untilPolled();
  const { alerts } = await see.news();
  expect(see.verdictOf(leaky) === 'block', 'the new champion to be blocked');
  // The newest version cannot match the leaky one's score, which is a cause of its own.
  const leaks = alerts.filter(({ text }) => /^Blocked: leakage.*churn_2 \(serving\)/.test(text));
  expect(leaks.length === 1 && alerts.length <= 2, 'one alert about the leak, which says that the version serves');
  expect((await see.regate('check', 'models:/churn@champion')) === 1, 'its check to fail');

  await team.moveChampion(1);
  await see.untilPolled();
  const { replies } = await see.news();
  expect(see.verdictOf(leaky) === null && replies.length === alerts.length, 'the rollback to end each alert');
}
