import { z } from 'zod';
import { selector } from '../core/facts/selector.ts';
import { severity } from '../core/policy/rule-schema.ts';
import { isRecord } from '../core/support/collections.ts';
import { DAY, duration } from '../core/support/duration.ts';
import { SetupError } from '../core/support/errors.ts';
import { mapping, oneOf, oneOrMany, word } from '../core/support/schemas.ts';
import type { Destination, SlackSettings } from '../sinks/slack/routes.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

const serving = z
  .preprocess((value) => (typeof value === 'boolean' ? `${value}` : value), oneOf(['true', 'false', 'unknown']))
  .transform((text) => (text === 'unknown' ? null : text === 'true'));

const routeKeys = mapping({
  match: selector.optional(),
  severity: severity.optional(),
  serving: oneOrMany(serving).optional(),
  channel: word.optional(),
  webhookUrl: values.httpUrl.optional(),
})
  .refine(
    ({ channel, webhookUrl }) => (channel === undefined) !== (webhookUrl === undefined),
    'a route needs either channel or webhookUrl',
  )
  .refine((fields) => fields.match ?? fields.severity ?? fields.serving, 'a route needs match, severity or serving');

/** `serving` reads just as well inside `match`. */
const route = z.preprocess((value) => {
  if (!isRecord(value) || !isRecord(value['match']) || !('serving' in value['match'])) return value;
  const { serving: inside, ...match } = value['match'];
  return { serving: inside, ...value, match: Object.keys(match).length > 0 ? match : undefined };
}, routeKeys);

const person = word.refine(
  (text) => /^[UW][A-Z0-9]+$|^\S+@\S+$/.test(text),
  'expected a Slack user id such as U012AB3CD, or an e-mail address',
);

export const slackSection = mapping({
  token: values.token.optional().meta({ description: "The app's bot token.", variable: 'SLACK_BOT_TOKEN' }),
  channel: word.optional().meta({ description: 'The default channel.', variable: 'SLACK_CHANNEL' }),
  webhookUrl: values.httpUrl.optional().meta({
    description: 'In place of those two. It cannot thread, edit, mention or show buttons.',
    variable: 'SLACK_WEBHOOK_URL',
  }),
  apiUrl: values.httpUrl.optional().describe("In place of Slack's own."),
  routes: oneOrMany(route)
    .default([])
    .describe('A list of `match`, `severity` and `serving`, each with a `channel` or `webhookUrl`.'),
  teamChannels: z.boolean().default(true).describe("Without a route, use the channel of the model's group in DataHub."),
  mentionOwners: z.boolean().default(true).describe('By their e-mail address in DataHub.'),
  quietCandidates: z.boolean().default(true).describe('No mentions for versions that do not serve.'),
  remindBefore: duration('never')
    .default(3 * DAY)
    .describe('How long before a waiver lapses its owners hear of it, or `never`. For a short one, at half its life.'),
  buttons: mapping({
    appToken: values.token.optional().meta({ description: 'Switches on the buttons.', variable: 'SLACK_APP_TOKEN' }),
    snoozeFor: duration().default(DAY).describe('How long Snooze holds back news.'),
    mayWaive: oneOrMany(person).default([]).describe('The e-mail addresses or Slack ids that may waive and approve.'),
    longestWaiver: duration()
      .default(90 * DAY)
      .describe('That the button grants.'),
  }).prefault({}),
}).prefault({});

export function slackSettingsOf(slack: z.output<typeof slackSection>, variables: Variables): SlackSettings | undefined {
  const token = variable(variables, 'SLACK_BOT_TOKEN', values.token) ?? slack.token;
  const channel = variable(variables, 'SLACK_CHANNEL', values.word) ?? slack.channel;
  const webhookUrl = variable(variables, 'SLACK_WEBHOOK_URL', values.httpUrl) ?? slack.webhookUrl;
  const appToken = variable(variables, 'SLACK_APP_TOKEN', values.token) ?? slack.buttons.appToken;

  const fallback: Destination | undefined = token && channel ? { channel } : webhookUrl ? { webhookUrl } : undefined;
  if (!fallback && token)
    throw new SetupError('Slack has a bot token but no channel; set SLACK_CHANNEL, or slack.channel in quotes.');
  if (!token && ((channel && !fallback) || slack.routes.some((each) => each.channel))) {
    throw new SetupError('Slack has a channel but no bot token; set SLACK_BOT_TOKEN.');
  }
  if (!token && appToken) throw new SetupError("Slack's buttons need a bot token too; set SLACK_BOT_TOKEN.");
  if (!fallback && slack.routes.length > 0)
    throw new SetupError('Slack has routes but no default; set SLACK_CHANNEL or SLACK_WEBHOOK_URL.');
  if (!appToken && slack.buttons.mayWaive.length > 0)
    throw new SetupError('slack.buttons.mayWaive needs buttons; set SLACK_APP_TOKEN.');

  return (
    fallback && {
      token,
      apiUrl: slack.apiUrl,
      fallback,
      routes: slack.routes.map(({ channel: own, webhookUrl: url = '', ...rest }) => ({
        ...rest,
        to: own ? { channel: own } : { webhookUrl: url },
      })),
      teamChannels: slack.teamChannels && token !== undefined,
      mentionOwners: slack.mentionOwners,
      quietCandidates: slack.quietCandidates,
      remindBefore: slack.remindBefore === 'never' ? Infinity : slack.remindBefore,
      buttons: appToken ? { ...slack.buttons, appToken } : undefined,
    }
  );
}
