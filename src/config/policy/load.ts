import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { type CustomRule, customRules, customRulesOfAFile, ruleOf } from '../../core/policy/custom-rules.ts';
import { merge } from '../../core/policy/merge.ts';
import { type LoadedPolicy, type PolicyDocument, policySchema } from '../../core/policy/policy.ts';
import { expandRuleShorthand } from '../../core/policy/rule-schema.ts';
import { teamSchema } from '../../core/policy/teams.ts';
import { BUILT_IN_RULES } from '../../core/rules/built-in/index.ts';
import type { Rule } from '../../core/rules/rule.ts';
import { isRecord } from '../../core/support/collections.ts';
import { digestOf } from '../../core/support/digest.ts';
import { SetupError } from '../../core/support/errors.ts';
import { word } from '../../core/support/schemas.ts';
import { didYouMean } from '../../core/support/text.ts';
import { VERSION } from '../../util/version.ts';
import { readYamlFile } from '../../util/yaml-file.ts';
import { digestOfModule, importRuleModule } from './rule-modules.ts';
import { readTeamFiles } from './team-files.ts';

const PACKS = ['default', 'strict'];
const SECTIONS = [
  'scope',
  'rules',
  'customRules',
  'models',
  'aliases',
  'waivers',
  'breakGlass',
  'writeBack',
  'approvals',
  'limits',
];

/** Told of each file before it is read. */
export type FileListener = (path: string) => void;

export async function compilePolicy(document: PolicyDocument): Promise<LoadedPolicy> {
  const { written, modules, teams = {} } = document;
  const custom = customRulesIn(written);
  const ruleSet = [...BUILT_IN_RULES];
  for (const rule of custom)
    ruleSet.push(
      ruleOf(rule, rule.module === undefined ? undefined : await importRuleModule(rule.module, modules[rule.id])),
    );
  // Where a module lies is left out, so that one policy has one hash in every checkout.
  const portable = { ...written, customRules: custom.map((rule) => ({ ...rule, module: modules[rule.id] })) };
  const central = policySchema(ruleSet).parse(written);
  const ofTeams = Object.entries(teams).map(([name, file]) => ({
    name,
    rules: teamSchema(ruleSet, central.rules).parse(file),
  }));
  return {
    policy: { ...central, ruleSet, teams: ofTeams },
    document,
    hash: digestOf([VERSION, portable, ...Object.entries(teams)]).slice(0, 16),
  };
}

/** Loads a pack by name, or a file whose path is relative to `folder`. */
export async function loadPolicy(
  name = 'default',
  folder = '.',
  onFile: FileListener = () => {},
): Promise<LoadedPolicy> {
  const { teams: teamFolder, ...written } = await readWritten(name, folder, [], onFile);
  const modules: Record<string, string> = {};
  for (const { id, module } of customRulesIn(written)) {
    if (module === undefined) continue;
    onFile(module);
    modules[id] = await digestOfModule(module);
  }
  const pack = PACKS.find((each) => each === name.toLowerCase());
  const central = await compilePolicy({ written, modules });
  const teams = typeof teamFolder === 'string' ? await readTeamFiles(teamFolder, central.policy, onFile) : undefined;
  const whole = teams ? await compilePolicy({ written, modules, teams }) : central;
  return { ...whole, pack, file: pack ? undefined : resolve(folder, name) };
}

async function readWritten(
  name: string,
  folder: string,
  children: string[],
  onFile: FileListener,
): Promise<Record<string, unknown>> {
  const pack = PACKS.find((each) => each === name.toLowerCase());
  const path = pack ? createRequire(import.meta.url).resolve(`#packs/${pack}.yaml`) : resolve(folder, name);
  if (children.includes(path)) throw new SetupError(`${path} extends itself, by way of ${children.at(-1)}.`);

  onFile(path);
  const file = await readYamlFile(path, SECTIONS).catch((error: unknown) => {
    const hint = existsSync(path) ? '' : didYouMean(name, PACKS);
    throw hint ? new SetupError(`There is no policy pack or file named ${name}${hint}.`) : error;
  });
  // More likely a failed export than a wish for the default pack, which may be the laxer one.
  if (file.text.trim() === '')
    throw new SetupError(`${path} is empty; write "extends: default" if the default pack is meant.`);

  const parent =
    file.parse(z.looseObject({ extends: word.optional() })).extends ?? (pack === 'default' ? undefined : 'default');
  const inherited = parent === undefined ? {} : await readWritten(parent, dirname(path), [...children, path], onFile);
  const own = file
    .parse(customRulesOfAFile)
    .customRules.map((rule) => ({ ...rule, module: rule.module && resolve(dirname(path), rule.module) }));
  const rules = [
    ...BUILT_IN_RULES,
    ...customRulesIn(merge(inherited, { customRules: own })).map((rule) => ruleOf(rule)),
  ];
  const { teams } = file.parse(policySchema(rules));

  const value = file.value as Record<string, unknown>;
  return merge(inherited, {
    ...value,
    extends: undefined,
    teams: teams && resolve(dirname(path), teams),
    customRules: own,
    rules: spelledOut(rules, value['rules']),
  });
}

/** Of two with one id, the extending file's comes first and wins. */
function customRulesIn(written: Record<string, unknown>): CustomRule[] {
  const all = customRules.parse(written['customRules']);
  return all.filter((rule) => rule === all.find(({ id }) => id === rule.id));
}

function spelledOut(rules: readonly Rule[], written: unknown): Record<string, unknown> {
  const byId = new Map(Object.entries(isRecord(written) ? written : {}));
  return Object.fromEntries(rules.map((rule) => [rule.id, expandRuleShorthand(rule, byId.get(rule.id))]));
}
