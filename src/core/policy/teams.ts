// A team's file tightens rules for the models that the team owns.
import { z } from 'zod';
import { type Rule, isAtLeast } from '../rules/rule.ts';
import { isRecord } from '../support/collections.ts';
import { formatDuration } from '../support/duration.ts';
import { mapping } from '../support/schemas.ts';
import { type RuleOverride, type Settings, expandRuleShorthand, ruleSchema } from './rule-schema.ts';

/** Any other option can exempt something, as a list of sources does. */
const TEAM_KEYS = ['enabled', 'required', 'severity', 'maxAge', 'grace'];
const EVERY_MODEL = { name: ['*'] };

type RuleSections = Partial<Record<string, Settings & { overrides: RuleOverride[] }>>;

export interface Team {
  /** The id or display name of its group in DataHub. */
  name: string;
  /** The central settings with the team's laid over them, for the rules that it names. */
  rules: RuleSections;
}

/** Takes a team's file, and refuses whatever would ask for less than the central policy does. */
export function teamSchema(ruleSet: readonly Rule[], central: RuleSections): z.ZodType<RuleSections> {
  const sections = ruleSet.map((rule) => [rule.id, tightened(rule, central[rule.id] ?? { overrides: [] }).optional()]);
  const file = z.strictObject(
    { rules: mapping(Object.fromEntries(sections)).prefault({}) },
    {
      error: ({ code }) =>
        code === 'unrecognized_keys'
          ? "a team's file holds only rules; use regate declare and regate waive, or the central policy"
          : undefined,
    },
  );
  return file.transform(({ rules }) => rules as RuleSections);
}

function tightened(rule: Rule, central: NonNullable<RuleSections[string]>): z.ZodType<RuleSections[string]> {
  return z.unknown().transform((value, context) => {
    const { data: parsed, error } = ruleSchema(rule).safeParse(value);
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
    const written = expandRuleShorthand(rule, value);
    if (!parsed || !isRecord(written)) return z.NEVER;
    // The schema has filled in defaults, which must not replace the central settings.
    const { overrides, ...all } = parsed;
    const own = Object.fromEntries(Object.entries(all).filter(([key]) => key in written));
    const refuse = (path: PropertyKey[], settings: Settings): void => {
      for (const [key, setting] of Object.entries(settings)) {
        const message = setting === undefined ? undefined : whyLooser(rule, central, key, settings);
        if (message) context.addIssue({ code: 'custom', path: [...path, key], message });
      }
    };
    refuse([], own);
    overrides.forEach(({ match: _match, model: _model, ...settings }, i) => refuse(['overrides', i], settings));
    return { ...central, overrides: [...overrides, { model: EVERY_MODEL, ...own }, ...central.overrides] };
  });
}

function whyLooser(rule: Rule, central: Settings, key: string, own: Settings): string | undefined {
  if (!TEAM_KEYS.includes(key)) return `only the central policy may set this; a team may set ${TEAM_KEYS.join(', ')}`;
  if (key === 'severity') {
    const floors = { ...rule.severities, ...central.severity };
    const [kind] =
      Object.entries(own.severity ?? {}).find(([each, to]) => to && !isAtLeast(to, floors[each] ?? to)) ?? [];
    return kind && `a team cannot lower ${kind}, which the central policy holds ${floors[kind]}`;
  }
  if (typeof own[key] === 'boolean') return own[key] ? undefined : 'a team cannot switch this off';
  const limit = typeof central[key] === 'number' ? central[key] : Infinity;
  if (typeof own[key] !== 'number') return 'a team cannot lift a limit';
  return own[key] > limit ? `a team cannot raise the central limit of ${formatDuration(limit)}` : undefined;
}
