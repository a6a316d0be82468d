import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import { RULES } from '../rules/index.ts';
import { isRecord } from '../support/collections.ts';
import { SetupError } from '../support/errors.ts';
import { didYouMean } from '../support/text.ts';
import { VERSION } from '../support/version.ts';
import { readYamlFile } from '../support/yaml-file.ts';
import { type Policy, expandRuleShorthand, policySchema } from './policy.ts';

const PACKS = ['default', 'strict'];
const SECTIONS = ['scope', 'rules', 'models', 'waivers', 'limits'];
const LISTS = new Set(['models', 'waivers', 'overrides', 'include', 'exclude', 'sources', 'labels', 'ignoreLabels']);

/** A policy as written, with all that it extends merged in. This form is what workers share through Redis. */
export type PolicyDocument = Record<string, unknown>;

export interface LoadedPolicy {
  policy: Policy;
  document: PolicyDocument;
  /** Covers the release too, since new rule code can change verdicts just as a new policy can. */
  hash: string;
}

export function compilePolicy(document: PolicyDocument): LoadedPolicy {
  const hash = createHash('sha256')
    .update(JSON.stringify([VERSION, document]))
    .digest('hex')
    .slice(0, 16);
  return { policy: policySchema.parse(document), document, hash };
}

/** Loads a pack by name, or a file whose path is relative to `folder`. */
export async function loadPolicy(name = 'default', folder = '.'): Promise<LoadedPolicy> {
  return compilePolicy(await readDocument(name, folder, []));
}

async function readDocument(name: string, folder: string, children: string[]): Promise<PolicyDocument> {
  const pack = PACKS.find((each) => each === name.toLowerCase());
  const path = pack ? createRequire(import.meta.url).resolve(`#packs/${pack}.yaml`) : resolve(folder, name);
  if (children.includes(path)) throw new SetupError(`${path} extends itself, by way of ${children.at(-1)}.`);

  const file = await readYamlFile(path, SECTIONS).catch((error: unknown) => {
    const hint = existsSync(path) ? '' : didYouMean(name, PACKS);
    throw hint ? new SetupError(`There is no policy pack or file named ${name}${hint}.`) : error;
  });
  // More likely a failed export than a wish for the default pack, which may be the laxer one.
  if (file.isBlank) throw new SetupError(`${path} is empty; write "extends: default" if the default pack is meant.`);
  const parent = file.parse(policySchema).extends ?? (pack === 'default' ? undefined : 'default');
  const own = withRulesSpelledOut(file.value as PolicyDocument);
  if (parent === undefined) return own;
  return merge(await readDocument(parent, dirname(path), [...children, path]), own);
}

function withRulesSpelledOut(document: PolicyDocument): PolicyDocument {
  const written = isRecord(document['rules']) ? document['rules'] : {};
  return {
    ...document,
    extends: undefined,
    rules: Object.fromEntries(RULES.map((rule) => [rule.id, expandRuleShorthand(rule, written[rule.id])])),
  };
}

/** Mappings merge key by key. Lists add up, the child's entries first, because the first match wins. */
function merge(parent: PolicyDocument, child: PolicyDocument): PolicyDocument {
  const merged = { ...parent };
  for (const [key, value] of Object.entries(child)) {
    const inherited = parent[key];
    if (LISTS.has(key)) merged[key] = [value, inherited ?? []].flat();
    else merged[key] = isRecord(inherited) && isRecord(value) ? merge(inherited, value) : value;
  }
  return merged;
}
