import { deprecation } from './deprecation.ts';
import { freshness } from './freshness.ts';
import { lineage } from './lineage.ts';
import { ownership } from './ownership.ts';
import { pii } from './pii.ts';
import type { Rule } from './rule.ts';

export const RULES: readonly Rule[] = [lineage, pii, freshness, ownership, deprecation];
