import type { Rule } from '../rule.ts';
import { assertions } from './assertions.ts';
import { deploymentDrift } from './deployment-drift.ts';
import { deprecation } from './deprecation.ts';
import { freshness } from './freshness.ts';
import { incidents } from './incidents.ts';
import { leakage } from './leakage.ts';
import { lineage } from './lineage.ts';
import { modelCard } from './model-card.ts';
import { ownership } from './ownership.ts';
import { performance } from './performance.ts';
import { pii } from './pii.ts';
import { schemaDrift } from './schema-drift.ts';

export const BUILT_IN_RULES: readonly Rule[] = [
  lineage,
  pii,
  leakage,
  schemaDrift,
  freshness,
  assertions,
  ownership,
  deprecation,
  incidents,
  performance,
  deploymentDrift,
  modelCard,
];
