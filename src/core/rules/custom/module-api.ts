// What a JavaScript rule sees and returns. These types are public, so they only ever grow.

export interface Asset {
  readonly urn: string;
  /** Without platform or environment. */
  readonly name: string;
  readonly platform: string | undefined;
  /** Whether the catalog describes it. Of an asset that it merely names, nothing else is known. */
  readonly isIngested: boolean;
  /** Display names. A table's include those on its siblings. */
  readonly tags: readonly string[];
  readonly terms: readonly string[];
  readonly domains: readonly string[];
  /** URNs of the active owners, fallbacks included. */
  readonly owners: readonly string[];
  /** Structured and custom properties. A table's custom properties are there with the value null. */
  readonly properties: Readonly<Record<string, string | null>>;
}

export interface UsedColumn {
  readonly urn: string;
  readonly name: string;
  readonly table: Asset;
  readonly nativeType: string | undefined;
  /** Display names of its tags and terms. */
  readonly labels: readonly string[];
  /** It is known to be an input, and is not merely upstream of one or in a table that the model reads. */
  readonly isInput: boolean;
}

export interface CustomRuleContext {
  readonly model: Asset;
  readonly features: readonly Asset[];
  /** The tables that the model reads itself. */
  readonly directTables: readonly Asset[];
  /** Every table that can affect the model. */
  readonly tables: readonly Asset[];
  /** The model's inputs, possible ones too, and every column that they descend from. */
  readonly columns: readonly UsedColumn[];
  /** As written in the policy. */
  readonly options: Readonly<Record<string, unknown>>;
}

export interface CustomRemark {
  /** The URN of one of the context's assets or columns. The model's, if left out. */
  subject?: string;
  message: string;
  fix?: string;
}

export interface CustomRuleResult {
  findings?: CustomRemark[];
  /** What could not be checked. */
  gaps?: CustomRemark[];
  /** There was nothing to judge. */
  skipped?: boolean;
}

/** A module's default export. It is called several times as facts load, so it must be pure and synchronous. */
export type CustomRuleFunction = (context: CustomRuleContext) => CustomRuleResult;
