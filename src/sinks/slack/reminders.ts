// A reminder goes out for each waiver that a verdict still rests on, be it stored or in the policy.
import { CatalogReader } from '../../core/facts/catalog.ts';
import { ownersOf } from '../../core/facts/owners.ts';
import type { CitedWaiver, Finding, Gap, ModelReport } from '../../core/gate/report.ts';
import { distinctBy, groupBy, listOf, sortedUnique } from '../../core/support/collections.ts';
import { formatInstant } from '../../core/support/time.ts';
import { describeWaived } from '../../reports/grants.ts';
import { DueSet } from '../../store/due-set.ts';
import type { Context } from '../../store/slack/entry.ts';
import type { Notice, Outbox, Place } from '../../store/slack/outbox.ts';
import { listWaivers } from '../../store/stored-waivers.ts';
import { type StoredVerdict, readVerdicts } from '../../store/verdicts.ts';
import { within } from '../../util/loop.ts';
import type { Waits } from '../hold.ts';
import { type AddressingOptions, MAX_LOAD_MS } from './addressing.ts';
import { peopleAmong } from './context.ts';
import { reminderMessage } from './grant-messages.ts';
import { MAX_OWNERS, nameOwners } from './messages.ts';
import type { NotifierOptions } from './notifier.ts';
import { routeFor } from './routes.ts';

const BATCH_SIZE = 500;
const LEASE_MS = 30_000;

export type NoticeOptions = AddressingOptions & NotifierOptions & { waits: Waits };

/** One model's use of a waiver. */
interface Use {
  report: ModelReport;
  remark: Finding | Gap;
  waiver: CitedWaiver;
  /** When the model's verdict or findings last changed. */
  changedAt: number;
}

interface Reminder extends Use {
  place: Place;
  owners: Context['owners'];
}

export function keyOfPlace({ route, thread }: Place): string {
  return `${route} ${thread?.ts}`;
}

/** Has each model looked at when the first of its waivers may be near its end. */
export async function scheduleReminders(
  { state, settings }: AddressingOptions,
  verdicts: readonly StoredVerdict[],
): Promise<void> {
  if (settings.remindBefore === Infinity) return;
  for (const [expires, uses] of groupBy(verdicts.flatMap(usesIn), ({ waiver }) => Date.parse(waiver.expires)))
    await new DueSet(state, 'slack:reminders').mark(
      sortedUnique(uses.map(({ report }) => report.urn)),
      expires - settings.remindBefore,
    );
}

/** Puts the reminders that are due in the outbox, and returns when to look again. */
export async function takeInReminders(options: NoticeOptions, outbox: Outbox): Promise<number> {
  const { state, settings, waits } = options;
  if (settings.remindBefore === Infinity) return Infinity;
  const dueSet = new DueSet(state, 'slack:reminders');
  const claim = await dueSet.claim(BATCH_SIZE, LEASE_MS);
  if (claim.members.length === 0) return claim.nextAt;
  const [verdicts, stored] = await Promise.all([readVerdicts(state, claim.members), listWaivers(state)]);
  const starts = new Map(stored.map(({ id, granted, approval }) => [id, approval?.approved?.at ?? granted]));
  // A short waiver is not met with its reminder at once, nor before the news that it has settled an alert.
  const remindAt = ({ waiver: { id, expires }, changedAt }: Use): number => {
    const [start, end] = [Date.parse(starts.get(id) ?? '') || 0, Date.parse(expires)];
    return Math.max(end - settings.remindBefore, (start + end) / 2, changedAt + 2 * waits.better);
  };
  const now = Date.now();
  const due = verdicts.flatMap(usesIn).filter((use) => remindAt(use) <= now && now < Date.parse(use.waiver.expires));
  const reminded = await outbox.remindedOf();
  const keyOf = ({ waiver, place }: Reminder): string => `${waiver.id} ${place.route}`;
  const reminders = (await addressed(options, outbox, due)).filter((each) => !reminded.has(keyOf(each)));
  await outbox.addReminders(
    await Promise.all(
      [...groupBy(reminders, ({ place }) => keyOfPlace(place)).values()].map((alike) => noticeOf(options, alike)),
    ),
    new Map(reminders.map((each) => [keyOf(each), Date.parse(each.waiver.expires)])),
  );
  await dueSet.settle(
    claim,
    verdicts.map((verdict) =>
      Math.min(
        ...usesIn(verdict)
          .map(remindAt)
          .filter((time) => time > now),
      ),
    ),
  );
  return 0;
}

function usesIn({ report, lastChange }: StoredVerdict): Use[] {
  if (!report) return [];
  const changedAt = lastChange ? Date.parse(lastChange.time) : 0;
  return [...report.findings, ...report.gaps].flatMap((remark) =>
    remark.waiver ? { report, remark, waiver: remark.waiver, changedAt } : [],
  );
}

/** In the thread where the waiver was announced on the model's route, else where it first was, else on that route. */
async function addressed(
  { settings, catalog }: AddressingOptions,
  outbox: Outbox,
  uses: readonly Use[],
): Promise<Reminder[]> {
  const announced = new Map<string, Place[]>();
  for (const id of new Set(uses.map(({ waiver }) => waiver.id))) announced.set(id, await outbox.placesOf(id));
  const reader = new CatalogReader(catalog());
  const address = (use: Use): Reminder => {
    const { report, remark, waiver } = use;
    const route = routeFor(reader, settings, report, 'severity' in remark ? remark.severity : undefined);
    const places = announced.get(waiver.id) ?? [];
    const place = places.find((each) => each.route === route) ?? places[0] ?? { route };
    return { ...use, place, owners: peopleAmong(reader, listOf(ownersOf(reader, report.urn))) };
  };
  return within(
    MAX_LOAD_MS,
    reader.settle(() => uses.map(address)),
  );
}

async function noticeOf(
  { client, settings, pageUrl }: NotifierOptions,
  alike: readonly [Reminder, ...Reminder[]],
): Promise<Notice> {
  const lines = [...groupBy(alike, ({ waiver }) => waiver.id).values()].map((uses) => {
    const [{ remark, waiver }] = uses;
    const subject = uses.every((use) => use.remark.subject === remark.subject) ? remark.subject : undefined;
    const what = describeWaived({
      rule: remark.rule,
      subject,
      model: { urn: sortedUnique(uses.map(({ report }) => report.urn)) },
    });
    return `${what}, at ${formatInstant(Date.parse(waiver.expires))} (${waiver.by}: ${waiver.reason})`;
  });
  const owners = distinctBy(
    alike.flatMap((each) => each.owners),
    ({ name, email }) => email ?? name,
  ).slice(0, MAX_OWNERS);
  const mentions = await client.userIdsOf(settings.mentionOwners ? owners.flatMap(({ email }) => email ?? []) : []);
  return { ...alike[0].place, message: reminderMessage(lines, nameOwners(owners, mentions), pageUrl) };
}
