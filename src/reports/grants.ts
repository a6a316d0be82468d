import type { WrittenOverride } from '../core/policy/break-glass.ts';
import type { WrittenWaiver } from '../core/policy/waivers.ts';
import { listSome } from '../core/support/text.ts';
import { shortName } from '../core/urn/urn.ts';
import { listObstacles } from './digest.ts';

export function describeWaived({
  rule,
  kind,
  subject,
  model,
}: Omit<WrittenWaiver, 'by' | 'reason' | 'expires'>): string {
  const what = `${rule}${kind ? `/${kind}` : ''}${subject ? ` at ${shortName(subject)}` : ''}`;
  return `${what}, for ${listSome(model.urn.map(shortName))}`;
}

export function describeOverridden({ model, covers }: WrittenOverride): string {
  return `${shortName(model)}, for ${listObstacles(covers)}`;
}
