import type { Hit } from '../../core/cause/cause.ts';
import { sortedUnique } from '../../core/support/collections.ts';
import { listSome, plural, printable } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import type { Firing } from '../../store/alertmanager.ts';

const MAX_MODELS = 20;
const MORE = / and \d+ more$/;
const MAX_TEXT = 2000;

/** `hit` speaks for all the models. */
export function annotationsOf(hit: Hit, models: readonly string[]): Firing['annotations'] {
  const { trail, severity, state, holds, message, fix, hiddenBy } = hit;
  const names = sortedUnique(models.map(nameOf));
  const open = severity ? (holds ? 'Blocked' : 'Still open') : 'Could not check';
  const title = state === 'open' ? open : 'No longer checkable';
  return {
    summary: asText(`${title}: ${trail.rule} at ${shortName(trail.subject)}, ${plural(names.length, 'model')}`),
    description: asText(
      state === 'open' ? message : `This is not a fix. ${hiddenBy?.message ?? ''} It was: ${message}`,
    ),
    fix: asText(fix),
    models: listSome(names, MAX_MODELS),
  };
}

export function namesModel({ annotations: { models = '' } }: Firing, model: string): boolean {
  return `, ${models.replace(MORE, '')}, `.includes(`, ${nameOf(model)}, `);
}

export function namesAllModels({ annotations: { models = '' } }: Firing): boolean {
  return !MORE.test(models);
}

function nameOf(model: string): string {
  return asText(shortName(model));
}

/** Alertmanager hands annotations to Slack and Teams as they are, where brackets would mention or link. */
function asText(text: string): string {
  return printable(text.slice(0, MAX_TEXT)).replaceAll('<', '‹').replaceAll('>', '›').replaceAll('](', '] (');
}
