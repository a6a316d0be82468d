import type { Decision } from './audit.ts';
import type { WrittenOverride } from '../policy/break-glass.ts';
import { THE_MODEL, type WrittenWaiver } from '../policy/waivers.ts';
import { shortName } from '../urn/urn.ts';

// What the audit log says of a waiver or override, wherever it is kept.

export function waiverDecision({ rule, kind, subject, model, reason, expires }: WrittenWaiver): Decision {
  const summary = `waive ${rule}${kind ? `/${kind}` : ''} until ${expires} for ${model.urn.join(', ')}`;
  return {
    kind: 'waiver',
    outcome: 'done',
    target: subject && subject !== THE_MODEL ? subject : model.urn.join(', '),
    summary,
    reason,
  };
}

export function overrideDecision({ model, covers, reason, expires }: WrittenOverride): Decision {
  const what = covers.map(({ rule, kind, subject }) => `${rule}/${kind} at ${shortName(subject)}`).join(', ');
  return { kind: 'override', outcome: 'done', target: model, summary: `override ${what} until ${expires}`, reason };
}

export function revocationDecision(grant: Decision, id: string, reason: string): Decision {
  return { ...grant, summary: `revoke ${id}, which was to ${grant.summary}`, reason };
}

export function requestDecision(grant: Decision): Decision {
  return { ...grant, summary: `ask for approval to ${grant.summary}` };
}

export function approvalDecision(grant: Decision, id: string, reason?: string): Decision {
  return { ...grant, summary: `approve ${id}, which is to ${grant.summary}`, reason };
}
