import { type Command, Option } from 'commander';
import type { CatalogOptions } from '../commands/common/open-catalog.ts';
import { type StoredKind, throughApi, throughRedis } from '../commands/exceptions/keepers.ts';
import { auditLogOf, policyOf, readConfiguration } from '../config/config.ts';
import { sectionText } from '../config/policy/add-entries.ts';
import { addToPolicyFile } from '../config/policy/edit-file.ts';
import { values } from '../config/values.ts';
import type { Decision } from '../core/gate/audit.ts';
import { type Attribution, type Terms, checkAttribution, checkTerms } from '../core/policy/terms.ts';
import { SetupError } from '../core/support/errors.ts';
import { auditTo } from '../sinks/audit.ts';
import type { GrantStatus } from '../store/grants.ts';
import { type CommonFlags, formatOption, withSourceOptions } from './options.ts';
import { asJson, print, warn } from './output.ts';

// What `waive` and `override` share: either is printed, written into the policy, or stored with the watcher.

export interface ExceptionFlags extends CommonFlags, Omit<CatalogOptions, 'now'>, Partial<Terms> {
  write?: boolean;
  store?: boolean;
  server?: string;
  list?: boolean;
  approve?: string;
  revoke?: string;
}

/** One kind of exception, and the request that the command line makes for it. */
interface ExceptionKind<Written extends Attribution, Stored, Request> extends StoredKind<Stored, Request> {
  noun: 'waiver' | 'override';
  section: 'waivers' | 'breakGlass';
  /** From a check of its own. `effect` says what will change once they are in the policy. */
  draft(terms: Terms): Promise<{ entries: Written[]; effect: string }>;
  decisionOf(entry: Written): Decision;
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
    .option('--by <name>', 'who answers for it (required, unless a named token shows it)')
    .option('--write', 'add the entries to the policy file, and do not just print them')
    .addOption(
      new Option('--store', "go by the watcher's verdicts, and keep the entries in its Redis").conflicts(ofACheck),
    )
    .addOption(
      new Option(
        '--server <url>',
        "the same as --store, through a watcher's API with the token in REGATE_API_TOKEN",
      ).conflicts([...ofACheck, 'config']),
    )
    .addOption(
      new Option('--list', 'list the entries that the watcher has stored').conflicts([
        ...ofAGrant,
        'approve',
        'revoke',
        'by',
        'reason',
      ]),
    )
    .addOption(
      new Option('--approve <id>', "put someone else's pending entry in force; needs --server").conflicts([
        ...ofAGrant,
        'revoke',
      ]),
    )
    .addOption(new Option('--revoke <id>', 'end a stored entry, or turn down a pending one').conflicts(ofAGrant));
  return withSourceOptions(command).addOption(formatOption());
}

export function namesAnEntry({ list, approve, revoke }: ExceptionFlags): boolean {
  return list === true || approve !== undefined || revoke !== undefined;
}

export async function runExceptionCommand<Written extends Attribution, Stored extends GrantStatus, Request>(
  kind: ExceptionKind<Written, Stored, Request>,
  flags: ExceptionFlags,
  models: readonly string[] | 'all',
): Promise<void> {
  const { noun } = kind;
  const { data: server, error } = values.httpUrl.optional().safeParse(flags.server);
  if (error) throw new SetupError(`--server: ${error.issues[0]?.message}.`);
  const keeper = server === undefined ? throughRedis(kind, flags.config) : throughApi(kind, server);
  const show = (stored: Stored[]): Promise<void> =>
    print(flags.format === 'json' ? jsonOf(noun, stored) : stored.map((each) => kind.textOf(each)).join(''));
  const idOf = (typed: string): string => typed.trim().toLowerCase();
  // The watcher knows the name of whoever holds a named token.
  const signed = server === undefined ? (['by'] as const) : [];
  if (namesAnEntry(flags) && models.length > 0) throw new SetupError('--list, --approve and --revoke take no model.');

  if (flags.list) {
    const stored = await keeper.list();
    if (stored.length === 0) warn(`The watcher has no stored ${noun}. Those in the policy are not listed.`);
    return show(stored);
  }
  if (flags.approve !== undefined) return show(await keeper.approve(idOf(flags.approve), flags.reason));
  if (flags.revoke !== undefined) {
    const { reason } = needed(flags, [...signed, 'reason']);
    return show(await keeper.revoke(idOf(flags.revoke), { by: flags.by, reason }));
  }
  const { reason, expires } = needed(flags, [...signed, 'reason', 'expires']);
  let stored: Stored[];
  if (server === undefined) {
    const terms = { ...checkAttribution({ by: flags.by ?? '', reason }), expires };
    // Before any time is spent on a check.
    checkTerms(terms, Date.now());
    if (!flags.store) return addToPolicy(kind, flags, terms);
    stored = await keeper.grant(terms);
  } else stored = await keeper.grant({ by: flags.by, reason, expires });
  await show(stored);
  if (stored.some(({ status }) => status === 'active')) warn(kind.effectOfStoring);
  if (stored.some(({ status }) => status === 'pending'))
    warn(`A pending ${noun} changes nothing until someone else approves it: on the page, in Slack, or with --approve.`);
}

async function addToPolicy<Written extends Attribution, Stored, Request>(
  kind: ExceptionKind<Written, Stored, Request>,
  flags: ExceptionFlags,
  terms: Terms,
): Promise<void> {
  const configuration = await readConfiguration(flags.config, process.env);
  const file = flags.write ? (await policyOf(configuration, flags.policy)).file : undefined;
  if (flags.write && file === undefined)
    throw new SetupError(
      '--write needs a policy file of your own; create one that says "extends: default", and name it with --policy.',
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
