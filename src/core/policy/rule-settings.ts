import type { Catalog } from '../facts/catalog.ts';
import { type Selector, selectorTest } from '../facts/selector.ts';
import { siblingsOf } from '../facts/siblings.ts';
import type { Rule, Severity } from '../rules/rule.ts';
import { cachedOn } from '../support/cache.ts';
import { getOrCreate } from '../support/collections.ts';
import { tableOrSelf } from '../urn/urn.ts';
import { merge } from './merge.ts';
import type { Policy } from './policy.ts';
import type { RuleOverride, Settings } from './rule-schema.ts';

/** What the policy says of one rule for one model. An override that selects an asset wins over one that selects the model. */
export class RuleSettings {
  readonly options: Settings;
  readonly #catalog: Catalog;
  readonly #model: string;
  readonly #rule: Rule;
  readonly #byTable = new Map<string, Settings>();
  readonly #forAssets: RuleOverride[];

  constructor(catalog: Catalog, model: string, rule: Rule, policy: Policy) {
    const { overrides, own } = settingsByRule(policy).get(rule.id) ?? ownSettings(policy, rule.id);
    let test: ((wanted: Selector) => boolean) | undefined;
    const selectsModel = (wanted: Selector): boolean => (test ??= selectorTest(catalog, model))(wanted);
    const relevant = overrides.filter((override) => !override.model || selectsModel(override.model));
    const forModel = relevant
      .filter(({ match }) => !match || selectsModel(match))
      // `match: '*churn*'` is meant for tables there, and must not exempt all the tables of the model `churn`.
      .map((override) =>
        override.match && rule.hasTableOptions
          ? { enabled: override.enabled, required: override.required, severity: override.severity }
          : override,
      );
    this.#catalog = catalog;
    this.#model = model;
    this.#rule = rule;
    this.#forAssets = relevant.filter(({ match }) => match);
    this.options = forModel.length > 0 ? firstWins([...forModel, own]) : own;
  }

  get isEnabled(): boolean {
    return this.options.enabled ?? !this.#rule.isOptIn;
  }

  overridesFor(asset: string): Settings {
    if (this.#forAssets.length === 0 || asset === this.#model) return {};
    const table = tableOrSelf(asset);
    return getOrCreate(this.#byTable, table, () => {
      const tests = [table, ...siblingsOf(this.#catalog, table)].map((urn) => selectorTest(this.#catalog, urn));
      return firstWins(this.#forAssets.filter(({ match }) => match && tests.some((isSelected) => isSelected(match))));
    });
  }

  severityOf(kind: string, subject: string): Severity {
    return (
      this.overridesFor(subject).severity?.[kind] ??
      this.options.severity?.[kind] ??
      this.#rule.severities[kind] ??
      'high'
    );
  }

  /** Undefined where the policy leaves it to the rule. */
  isRequiredFor(subject: string): boolean | undefined {
    return this.overridesFor(subject).required ?? this.options.required;
  }
}

function firstWins(layers: readonly Settings[]): Settings {
  return layers.reduceRight((below, layer) => merge(below, layer), {});
}

const settingsByRule = cachedOn(
  (policy: Policy) => new Map(policy.ruleSet.map(({ id }) => [id, ownSettings(policy, id)])),
);

function ownSettings({ rules, requireAllRules }: Policy, rule: string): { overrides: RuleOverride[]; own: Settings } {
  const { overrides = [], ...own } = rules[rule] ?? {};
  return { overrides, own: firstWins([own, { required: requireAllRules || undefined }]) };
}
