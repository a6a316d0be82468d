import { flattenSettings } from '../../core/facts/deployment-settings.ts';
import { SetupError } from '../../core/support/errors.ts';
import { scrub } from '../../core/support/secrets.ts';
import { listSome, wordsOf } from '../../core/support/text.ts';

const PASSWORD_NAME = /(password|passwd|passphrase|\b(pwd|pass))s?$/;
const SECRET_NAME =
  /(secret|token|credential|(api|access|private|secret|signing|license|encryption|account|auth) ?key)s?$|\b(auth|authorization|cookie|dsn|connection string|webhook( url)?)$/;
/** Words that may follow such a name and still mean the secret itself. */
const SECRET_SUFFIX = /( (value|json|data|base ?64|b ?64|\d+))+$/;
/** These say where a secret is kept, or switch something on, or count something, as in `max_tokens`. */
const HARMLESS_VALUE = /^(|true|false|none|null|arn:aws\S+|\$\{?\w+\}?|\{\{.*\}\}|(vault|secret|sm):\/\/\S+)$/i;
const NUMBER = /^\d{1,9}(\.\d+)?$/;
const SECRET_VALUES = [
  /:\/\/[^\s/:@]*:[^\s/@]+@/,
  /(password|passwd|pwd|secret|token|api[_-]?key|accountkey|sig|signature)=[^\s&;]{4}/i,
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /\b(Bearer|Basic) [\w+/=.~-]{16}/,
  /\beyJ[\w-]{8,}\.[\w-]{8,}\./,
  /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
  /\b(sk-|sk_live_|hf_|gh[opsu]_|github_pat_|glpat-|xox[abps]-|dapi|AIza)(?=[\w-]*[A-Z\d]{2})[\w-]{20}/,
  /hooks\.slack\.com\/\w+\//,
];

/** Everyone who may read the model can read a declaration. A digest would not help, since a weak secret can be guessed from it. */
export function refuseSecrets(settings: Record<string, unknown>): void {
  const paths = secretSettings(settings);
  if (paths.length > 0) {
    throw new SetupError(
      `Nothing was declared: ${listSome(paths, 5)} ${paths.length > 1 ? 'look like secrets' : 'looks like a secret'}, which everyone who may read the model would see. Leave that out of the settings, or set them under models in the policy, which is not written to DataHub.`,
    );
  }
}

/** The paths of the settings whose name or value suggests a secret. */
export function secretSettings(settings: Record<string, unknown>): string[] {
  return Object.entries(flattenSettings(settings))
    .filter(([path, value]) => isSecret(path, value))
    .map(([path]) => path);
}

function isSecret(path: string, value: string): boolean {
  if (scrub(value) !== value || SECRET_VALUES.some((pattern) => pattern.test(value))) return true;
  // Kubernetes lists each variable with its name twice: in the path, and as a value.
  if (HARMLESS_VALUE.test(value) || path.endsWith(`${value}.name`)) return false;
  const keys = path.split('.');
  const name = wordsOf(path).join(' ').replace(SECRET_SUFFIX, '');
  const isInSection = keys.slice(0, -1).some((key) => /^(secrets|credentials)$/i.test(key));
  return PASSWORD_NAME.test(name) || ((SECRET_NAME.test(name) || isInSection) && !NUMBER.test(value));
}
