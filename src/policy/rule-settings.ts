import { tableOrSelf } from '../datahub/urn.ts';
import type { Catalog } from '../facts/catalog.ts';
import { siblingsOf } from '../facts/owners.ts';
import type { Rule, Severity } from '../rules/rule.ts';
import { merge } from './merge.ts';
import type { Policy } from './policy.ts';
import type { Override, Settings } from './rule-schema.ts';
import { selects } from './selector.ts';

/** What the policy says of one rule for one model. An override that selects an asset wins over one that selects the model. */
export class RuleSettings {
  readonly options: Settings;
  readonly #catalog: Catalog;
  readonly #rule: Rule;
  readonly #forAssets: Override[];

  constructor(catalog: Catalog, model: string, rule: Rule, policy: Policy) {
    const { overrides = [], ...own } = policy.rules[rule.id] ?? {};
    const relevant = overrides.filter((override) => !override.model || selects(catalog, override.model, model));
    const forModel = relevant.filter(({ match }) => !match || selects(catalog, match, model));
    this.#catalog = catalog;
    this.#rule = rule;
    this.#forAssets = relevant.filter(({ match }) => match);
    this.options = firstWins([...forModel, own, { required: policy.requireAllRules || undefined }]);
  }

  get isEnabled(): boolean {
    return this.options.enabled ?? !this.#rule.isOptIn;
  }

  overridesFor(asset: string): Settings {
    if (this.#forAssets.length === 0) return {};
    const table = tableOrSelf(asset);
    const urns = [table, ...siblingsOf(this.#catalog, table)];
    return firstWins(
      this.#forAssets.filter(({ match }) => match && urns.some((urn) => selects(this.#catalog, match, urn))),
    );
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
