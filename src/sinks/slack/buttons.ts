import type { View } from '@slack/web-api';
import { z } from 'zod';
import type { Audit, Decision } from '../../core/gate/audit.ts';
import { type Identity, needsApproval } from '../../core/policy/approvals.ts';
import { MAX_REASON } from '../../core/policy/terms.ts';
import { groupBy } from '../../core/support/collections.ts';
import { DAY, formatDuration } from '../../core/support/duration.ts';
import { SetupError } from '../../core/support/errors.ts';
import { parseInstant } from '../../core/support/parse-instant.ts';
import { plural } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import { publishedPolicy } from '../../store/published-policy.ts';
import type { AlertEntry } from '../../store/slack/entry.ts';
import { type Alert, Ledger } from '../../store/slack/ledger.ts';
import type { State } from '../../store/state.ts';
import { REVIEWS } from '../../watcher/grant-reviews.ts';
import { grantWaivers } from '../../watcher/grants.ts';
import { MAX_SENTENCE, asText, plain } from './blocks.ts';
import type { SlackClient } from './client.ts';
import { refuse } from './errors.ts';
import type { ButtonSettings } from './routes.ts';

const USUAL_WAIVER_MS = 30 * DAY;
const OVER = 'This alert is over, so there is nothing to do.';
const NOT_ALLOWED = 'Only the people listed under slack.buttons.mayWaive may waive or approve.';

const user = z.object({ id: z.string(), username: z.string().optional() });
const interaction = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('block_actions'),
    user,
    trigger_id: z.string(),
    channel: z.object({ id: z.string() }),
    actions: z.tuple([
      z.object({ action_id: z.enum(['acknowledge', 'snooze', 'waive', 'approve']), value: z.string() }),
    ]),
  }),
  z.object({
    type: z.literal('view_submission'),
    user,
    view: z.object({
      callback_id: z.literal('waive'),
      private_metadata: z.string(),
      state: z.object({
        values: z.object({
          reason: z.object({ value: z.object({ value: z.string().nullish() }) }),
          expires: z.object({ value: z.object({ selected_date: z.string().nullish() }) }),
        }),
      }),
    }),
  }),
]);
type Interaction<Type> = Extract<z.output<typeof interaction>, { type: Type }>;

export interface ButtonOptions {
  state: State;
  client: SlackClient;
  settings: ButtonSettings;
  audit: Audit;
}

/** What the buttons under an alert do. */
export class Buttons {
  readonly #options: ButtonOptions;
  readonly #ledger: Ledger;

  constructor(options: ButtonOptions) {
    this.#options = options;
    this.#ledger = new Ledger(options.state);
  }

  /** `acknowledge` must be called within three seconds. For a form, its answer says what is wrong with it. */
  async handle(payload: unknown, acknowledge: (answer?: object) => Promise<void>): Promise<void> {
    const { data } = interaction.safeParse(payload);
    if (data?.type === 'view_submission') {
      const errors = await this.#submit(data);
      return acknowledge(errors && { response_action: 'errors', errors });
    }
    await acknowledge();
    if (data) await this.#press(data);
  }

  async #press({
    user: person,
    actions: [{ action_id: action, value: id }],
    channel,
    trigger_id,
  }: Interaction<'block_actions'>): Promise<void> {
    const { client, settings, audit } = this.#options;
    const answer = async (text: string): Promise<void> => {
      await client.api.chat.postEphemeral({ channel: channel.id, user: person.id, text }).catch(refuse);
    };
    if (action === 'approve') return answer(await this.#approve(person, id));
    const alert = await this.#ledger.alert(id);
    const [sample] = alert.entries.values();
    if (!sample) return answer(OVER);
    const about = { outcome: 'done', target: sample.trail.subject } as const;

    if (action === 'acknowledge') {
      await audit(
        [{ ...about, kind: 'acknowledgement', summary: `acknowledge the alert on ${sample.trail.rule}` }],
        nameOf(person),
      );
      return this.#ledger.mark(id, { acknowledgedBy: person.id });
    }
    if (action === 'snooze') {
      const snoozedUntil = new Date(Date.now() + settings.snoozeFor).toISOString();
      await audit(
        [{ ...about, kind: 'snooze', summary: `mute the alert on ${sample.trail.rule} until ${snoozedUntil}` }],
        nameOf(person),
      );
      return this.#ledger.mark(id, { snoozedBy: person.id, snoozedUntil });
    }
    if (!(await this.#mayWaive(person, waiving(sample)))) return answer(NOT_ALLOWED);
    const view = waiverForm(alert, sample, settings, await this.#needsApproval(sample));
    await client.api.views.open({ trigger_id, view }).catch(refuse);
  }

  async #needsApproval({ trail }: AlertEntry): Promise<boolean> {
    const published = await publishedPolicy(this.#options.state);
    return published !== undefined && needsApproval(published.document, [trail.rule]);
  }

  /** Returns what is wrong, by the field that it is shown at. */
  async #submit({ user: person, view }: Interaction<'view_submission'>): Promise<Record<string, string> | undefined> {
    const { state, settings, audit } = this.#options;
    const open = toldOpen(await this.#ledger.alert(view.private_metadata));
    const [, sample] = open[0] ?? [];
    if (!sample) return { reason: OVER };
    if (!(await this.#mayWaive(person, waiving(sample)))) return { reason: NOT_ALLOWED };

    const reason = view.state.values.reason.value.value?.trim();
    const expires = view.state.values.expires.value.selected_date ?? '';
    const lastsMs = (parseInstant(expires, 'end-of-day') ?? 0) - Date.now();
    if (!reason) return { reason: 'A waiver needs a reason.' };
    if (lastsMs <= 0 || lastsMs > settings.longestWaiver + DAY)
      return { expires: `Choose a day from today to ${formatDuration(settings.longestWaiver)} ahead.` };

    const { rule, subject } = sample.trail;
    const terms = { reason, by: nameOf(person), expires };
    try {
      const identity = (await this.#needsApproval(sample)) ? await this.#identityOf(person) : undefined;
      for (const [kind, alike] of groupBy(open, ([, { trail }]) => trail.kind))
        await grantWaivers(
          { state, audit, identity },
          { rule, kind, subject, models: alike.map(([model]) => model), ...terms },
        );
    } catch (error) {
      if (error instanceof SetupError) return { reason: error.message };
      throw error;
    }
    return undefined;
  }

  /** Returns what to tell the person. */
  async #approve(person: z.output<typeof user>, value: string): Promise<string> {
    const { state, audit } = this.#options;
    const [family, id = ''] = value.split(' ');
    const kind = family === 'overrides' ? 'override' : 'waiver';
    if (!(await this.#mayWaive(person, { kind, target: id, summary: `approve ${id}` }))) return NOT_ALLOWED;
    try {
      const stored = await REVIEWS[`${kind}s`].approve({ state, audit, identity: await this.#identityOf(person) }, id);
      return asText(
        stored
          ? `It is in force, approved by ${stored.approval?.approved?.by}.`
          : `The watcher no longer has this ${kind}.`,
        MAX_SENTENCE,
      );
    } catch (error) {
      if (error instanceof SetupError) return error.message;
      throw error;
    }
  }

  /** The e-mail address is what shows that a Slack user and someone who signs in to the page are one person. */
  async #identityOf(person: z.output<typeof user>): Promise<Identity> {
    return { name: nameOf(person), aliases: [`slack:${person.id}`, await this.#options.client.emailOf(person.id)] };
  }

  async #mayWaive(person: z.output<typeof user>, attempt: Omit<Decision, 'outcome'>): Promise<boolean> {
    const { client, settings, audit } = this.#options;
    const byEmail = await client.userIdsOf(settings.mayWaive.filter((each) => each.includes('@')));
    if ([...settings.mayWaive, ...byEmail.values()].includes(person.id)) return true;
    await audit([{ ...attempt, outcome: 'refused', reason: NOT_ALLOWED }], nameOf(person));
    return false;
  }
}

function waiving({ trail }: AlertEntry): Omit<Decision, 'outcome'> {
  return { kind: 'waiver', target: trail.subject, summary: `waive ${trail.rule}` };
}

function nameOf({ id, username }: z.output<typeof user>): string {
  return username ? `${username} (Slack ${id})` : `Slack ${id}`;
}

/** A waiver covers the models that the alert has named, and not one that the person has yet to hear of. */
function toldOpen({ entries }: Alert): [string, AlertEntry][] {
  return [...entries].filter(([, { standing, told, severity }]) => standing === 'open' && told === 'open' && severity);
}

function waiverForm(alert: Alert, { trail }: AlertEntry, { longestWaiver }: ButtonSettings, isRequest: boolean): View {
  const label = (text: string): { type: 'plain_text'; text: string } => ({ type: 'plain_text', text });
  const usualDate = new Date(Date.now() + Math.min(USUAL_WAIVER_MS, longestWaiver)).toISOString().slice(0, 10);
  return {
    type: 'modal',
    callback_id: 'waive',
    private_metadata: alert.id,
    title: label('Waive a finding'),
    submit: label('Waive'),
    blocks: [
      plain(
        `${trail.rule} at ${shortName(trail.subject)} will no longer block ${plural(toldOpen(alert).length, 'model')}${isRequest ? ', once someone else has approved this' : ''}.`,
      ),
      {
        type: 'input',
        block_id: 'reason',
        label: label('Reason'),
        element: { type: 'plain_text_input', action_id: 'value', max_length: MAX_REASON },
      },
      {
        type: 'input',
        block_id: 'expires',
        label: label('Last day (UTC)'),
        element: { type: 'datepicker', action_id: 'value', initial_date: usualDate },
      },
    ],
  };
}
