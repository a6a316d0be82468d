import { type Command, Option } from 'commander';
import type { CatalogOptions } from '../commands/common/open-catalog.ts';
import { withState } from '../commands/common/running-state.ts';
import { auditLogOf, namedAuditLogOf, policyOf, readConfiguration } from '../config/config.ts';
import { sectionText } from '../config/policy/add-entries.ts';
import { addToPolicyFile } from '../config/policy/edit-file.ts';
import type { Audit, Decision } from '../core/gate/audit.ts';
import type { Gating } from '../core/gate/obstacles.ts';
import { type Attribution, type Terms, checkAttribution, checkTerms } from '../core/policy/terms.ts';
import { SetupError } from '../core/support/errors.ts';
import { auditTo } from '../sinks/audit.ts';
import type { State } from '../store/state.ts';
import { type CommonFlags, formatOption, withSourceOptions } from './options.ts';
import { asJson, print, warn } from './output.ts';

// What `waive` and `override` share: either is printed, written into the policy, or stored with the watcher.

export interface ExceptionFlags extends CommonFlags, Omit<CatalogOptions, 'now'>, Partial<Terms> {
  write?: boolean;
  store?: boolean;
  list?: boolean;
  revoke?: string;
}

/** One kind of exception, and the request that the command line makes for it. */
interface ExceptionKind<Written extends Attribution, Stored> {
  noun: 'waiver' | 'override';
  section: 'waivers' | 'breakGlass';
  /** From a check of its own. `effect` says what will change once they are in the policy. */
  draft(terms: Terms): Promise<{ entries: Written[]; effect: string }>;
  decisionOf(entry: Written): Decision;
  grant(state: State, audit: Audit, terms: Terms, open: () => Promise<Gating>): Promise<Stored[]>;
  list(state: State): Promise<Stored[]>;
  revoke(state: State, audit: Audit, id: string, attribution: Attribution): Promise<Stored | undefined>;
  textOf(stored: Stored): string;
  /** What follows from storing them. */
  effectOfStoring: string;
}

/** `narrowing` names the command's own options, which say what to grant. */
export function withExceptionOptions(command: Command, narrowing: string[]): Command {
  const ofACheck = ['write', 'from', 'mlflow', 'state', 'policy'];
  const ofAGrant = [...ofACheck, 'expires', ...narrowing];
  command
    .option('--reason <text>', 'why it is granted or revoked (required)')
    .option('--by <name>', 'who answers for it (required)')
    .option('--write', 'add the entries to the policy file, and do not just print them')
    .addOption(
      new Option('--store', "go by the watcher's verdicts, and keep the entries in its Redis").conflicts(ofACheck),
    )
    .addOption(
      new Option('--list', 'list the entries that the watcher has stored').conflicts([
        ...ofAGrant,
        'revoke',
        'by',
        'reason',
      ]),
    )
    .addOption(new Option('--revoke <id>', 'end a stored entry; needs --by and --reason').conflicts(ofAGrant));
  return withSourceOptions(command).addOption(formatOption());
}

export async function runExceptionCommand<Written extends Attribution, Stored>(
  kind: ExceptionKind<Written, Stored>,
  flags: ExceptionFlags,
  models: readonly string[] | 'all',
): Promise<void> {
  const { noun } = kind;
  const show = (stored: Stored[]): Promise<void> =>
    print(flags.format === 'json' ? jsonOf(noun, stored) : stored.map((each) => kind.textOf(each)).join(''));
  const isGrant = !flags.list && flags.revoke === undefined;
  if (!isGrant && models.length > 0) throw new SetupError('--list and --revoke take no model.');

  if (flags.list) {
    const stored = await withState(flags.config, (state) => kind.list(state), 'stored');
    if (stored.length === 0) warn(`The watcher has no stored ${noun}. Those in the policy are not listed.`);
    return show(stored);
  }
  if (flags.revoke !== undefined) {
    const attribution = checkAttribution(needed(flags, ['by', 'reason']));
    const id = flags.revoke.trim().toLowerCase();
    const revoked = await withAuditedState(flags, (state, audit) => kind.revoke(state, audit, id, attribution));
    if (!revoked)
      throw new SetupError(
        `No stored ${noun} has the id ${id}; see --list, or take it out of the policy if it is there.`,
      );
    return show([revoked]);
  }

  const { by, reason, expires } = needed(flags, ['by', 'reason', 'expires']);
  const terms = { ...checkAttribution({ by, reason }), expires };
  // Before any time is spent on a check.
  checkTerms(terms, Date.now());
  if (!flags.store) return addToPolicy(kind, flags, terms);
  // Loaded only now, so that `check` does not pay for the mirror.
  const { watcherGating } = await import('../commands/common/watcher-gating.ts');
  await show(
    await withAuditedState(flags, (state, audit) =>
      kind.grant(state, audit, terms, () => watcherGating(state, flags.config)),
    ),
  );
  warn(kind.effectOfStoring);
}

async function addToPolicy<Written extends Attribution>(
  kind: ExceptionKind<Written, unknown>,
  flags: ExceptionFlags,
  terms: Terms,
): Promise<void> {
  const configuration = await readConfiguration(flags.config, process.env);
  const file = flags.write ? (await policyOf(configuration, flags.policy)).file : undefined;
  if (flags.write && file === undefined)
    throw new SetupError(
      '--write needs a policy file, not a pack; create one that says "extends: default", and name it with --policy.',
    );

  const { entries, effect } = await kind.draft(terms);
  if (file !== undefined) {
    const audit = auditTo({ file: auditLogOf(configuration) }, kind.noun);
    const decisions = entries.map((entry) => kind.decisionOf(entry));
    await addToPolicyFile(file, kind.section, entries, () => audit(decisions, terms.by));
  }
  await print(flags.format === 'json' ? jsonOf(kind.noun, entries) : sectionText(kind.section, entries));
  warn(
    file === undefined
      ? `Nothing was changed. Paste this into the policy, or pass --write, or --store for a watcher. ${effect}`
      : `Added to ${file}. ${effect}`,
  );
}

function jsonOf(noun: 'waiver' | 'override', entries: unknown[]): string {
  return asJson({ schemaVersion: 1, [`${noun}s`]: entries });
}

async function withAuditedState<T>(flags: ExceptionFlags, use: (state: State, audit: Audit) => Promise<T>): Promise<T> {
  const file = namedAuditLogOf(await readConfiguration(flags.config, process.env));
  return withState(flags.config, (state) => use(state, auditTo({ state, file }, 'regate')), 'stored');
}

const NEEDS = {
  by: 'who answers for this, with --by',
  reason: 'why, with --reason',
  expires: 'how long it lasts, with --expires and a date such as 2027-03-31 or a duration such as 30d',
};

/** Names all that are missing at once. */
function needed<Name extends keyof Terms>(flags: ExceptionFlags, names: Name[]): Pick<Terms, Name> {
  const missing = names.filter((name) => flags[name] === undefined);
  if (missing.length > 0) throw new SetupError(`Say ${missing.map((name) => NEEDS[name]).join('; and ')}.`);
  return Object.fromEntries(names.map((name) => [name, flags[name]])) as Pick<Terms, Name>;
}
