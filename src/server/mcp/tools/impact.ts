import { z } from 'zod';
import { operation } from '../../../commands/impact/operation.ts';
import { type Decision, type Dependant, isIncomplete } from '../../../commands/impact/report.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { plural } from '../../../core/support/text.ts';
import { defineTool, offset } from '../tool.ts';
import { briefFinding, briefGap } from './verdicts.ts';

const MEANINGS: Record<Decision, string> = {
  stop: 'a model would get a finding that blocks',
  review: 'a model would be worse off, or the evidence is incomplete, so a person should look',
  proceed: 'no model would be worse off by what the metadata shows; the blast radius may still break',
};

export const impactTool = defineTool({
  name: 'assess_impact',
  title: 'Assess a change before it is made',
  description:
    'Says what changes to tables would break: the ML models whose verdict would change, all else downstream and whom ' +
    'to tell, and a decision of proceed, review or stop. Nothing is changed. `dataset` is a URN or platform:name; ' +
    '`to` is the new name or type; `label` is the tag or term to add, such as PII.',
  input: mapping({ changes: z.array(operation).min(1).max(50), offset }),
  async run({ changes, offset: skipped }, judge) {
    const report = await judge.impact(changes);
    const { decision, models, risk, advice } = report;
    const { owners, ...dependants } = report.blastRadius;
    const kinds: [string, Dependant[]][] = Object.entries(dependants);
    const incomplete = report.evidence.filter(isIncomplete);
    const downstream = kinds.map(([kind, all]) => `${kind} ${all.length}`).join(', ');
    return {
      summary:
        `Decision: ${decision} (${MEANINGS[decision]}). The verdict of ${plural(models.length, 'model')} would change. ` +
        `Downstream: ${downstream}. Incomplete evidence: ${incomplete.length}. Risk ${risk.score} of 100.`,
      data: {
        decision,
        models: models.slice(skipped).map(({ urn, before, after, findings, gaps }) => ({
          urn,
          before,
          after,
          newFindings: findings.added.map(briefFinding),
          newGaps: gaps.added.map(briefGap),
          goneFindings: findings.gone.map(({ rule, subject, outcome }) => ({ rule, subject, outcome })),
        })),
        incompleteEvidence: incomplete,
        blastRadius: Object.fromEntries(kinds.map(([kind, all]) => [kind, all.map(({ urn }) => urn)])),
        ownersToTell: owners.map(({ urn, name, assets }) => ({ urn, name, assets: assets.length })),
        risk,
        advice,
      },
    };
  },
});
