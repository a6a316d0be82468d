import { z } from 'zod';
import { type HttpReply, type HttpRequest, serve } from '../services/http-server.ts';
import { contentError } from './limits.ts';
import { People } from './people.ts';
import { SocketMode } from './socket-mode.ts';

export interface SlackMessage {
  /** The channel's name. The Web API answers with its id, and `chat.update` takes only that. */
  channel: string;
  channelId: string;
  ts: string;
  threadTs?: string;
  /** A reply that shows in the channel too. */
  isBroadcast?: true;
  text: string;
  blocks?: unknown[];
  via: 'api' | 'webhook';
}

export interface SlackFailure {
  /** Defaults to 429 with `retryAfter`, and otherwise to the way Slack reports an error code. */
  status?: number;
  error?: string;
  /** Seconds. */
  retryAfter?: number;
  /** How many calls to fail. Defaults to all, until the failure is cleared. */
  times?: number;
  /** Fails edits alone. */
  editsOnly?: boolean;
}

export interface StandInSlack {
  /** For `slackApiUrl` in @slack/web-api. */
  apiUrl: string;
  /** Posts to the first channel. */
  webhookUrl: string;
  token: string;
  appToken: string;
  /** Every message as it was first posted. */
  posts: SlackMessage[];
  /** The messages that only one person sees. */
  whispers: { user: string; text: string }[];
  people: People;
  socket: SocketMode;
  /** Edits received, refused ones included. */
  readonly edits: number;
  /** What the channels show: an edit changes its message in place. */
  messages: SlackMessage[];
  /** Posts received, refused ones included. Edits are not posts. */
  readonly attempts: number;
  /** Fails posts and edits. */
  failWith(failure: SlackFailure | undefined): void;
  stop(): Promise<void>;
}

const webhookPath = '/services/T0000000/B0000000/stand-in';

/** A form carries what is nested as JSON text. */
const fromJsonText = (value: unknown): unknown => (typeof value === 'string' ? JSON.parse(value) : value);

const callArguments = z.object({
  token: z.string().optional(),
  channel: z.string().optional(),
  ts: z.string().optional(),
  thread_ts: z.string().optional(),
  reply_broadcast: z.preprocess(fromJsonText, z.boolean().optional()),
  text: z.string().optional(),
  email: z.string().optional(),
  user: z.string().optional(),
  trigger_id: z.string().optional(),
  blocks: z.preprocess(fromJsonText, z.array(z.unknown()).optional()),
  view: z.preprocess(fromJsonText, z.unknown().optional()),
});
type Arguments = z.infer<typeof callArguments>;

export interface SlackOptions {
  token?: string;
  channels?: string[];
  /** User ids by e-mail address. */
  users?: Record<string, string>;
}

/** Starts a stand-in for one Slack workspace: posts, edits, e-mail look-ups, forms, Socket Mode and an incoming webhook. */
export async function startSlack(options: SlackOptions = {}): Promise<StandInSlack> {
  const { token = 'xoxb-stand-in', channels: names = ['#ml-alerts'], users = {} } = options;
  const appToken = 'xapp-stand-in';
  const socket = await SocketMode.start();
  const people = new People(socket);
  const posts: SlackMessage[] = [];
  const whispers: StandInSlack['whispers'] = [];
  let edits = 0;
  const channels = names.map((name, index) => ({ name, id: `C${`${index + 1}`.padStart(8, '0')}` }));
  const messages: SlackMessage[] = [];
  let attempts = 0;
  let sequence = 0;
  let failure: SlackFailure | undefined;
  let failuresLeft = 0;

  function store(
    channel: string,
    { text = '', blocks, thread_ts: threadTs, reply_broadcast: isBroadcast }: Arguments,
    via: SlackMessage['via'],
  ): string {
    const ts = `${Math.floor(Date.now() / 1000)}.${`${++sequence}`.padStart(6, '0')}`;
    const channelId = channels.find(({ name }) => name === channel)?.id ?? '';
    const message = {
      channel,
      channelId,
      ts,
      text,
      via,
      ...(threadTs && { threadTs }),
      ...(threadTs && isBroadcast && { isBroadcast }),
      ...(blocks && { blocks }),
    };
    messages.push(message);
    posts.push({ ...message });
    return ts;
  }

  function postMessage(args: Arguments): HttpReply {
    const channel = channels.find(({ name, id }) => [id, name, name.replace(/^#/, '')].includes(args.channel ?? ''));
    if (!channel) return apiError('channel_not_found');
    const error = contentError(args, 'post');
    return error ? apiError(error) : apiSuccess({ channel: channel.id, ts: store(channel.name, args, 'api') });
  }

  function update(args: Arguments): HttpReply {
    const channel = channels.find(({ id }) => id === args.channel);
    if (!channel) return apiError('channel_not_found');
    const message = messages.find(({ ts, channel: name }) => ts === args.ts && name === channel.name);
    if (!message) return apiError('message_not_found');
    const error = message.via === 'webhook' ? 'cant_update_message' : contentError(args, 'edit');
    if (error) return apiError(error);
    // Text sent without blocks removes the blocks.
    Object.assign(message, { text: args.text ?? message.text, blocks: args.blocks });
    return apiSuccess({ channel: channel.id, ts: message.ts, text: message.text });
  }

  function whisper({ channel, user = '', text = '' }: Arguments): HttpReply {
    if (!channels.some(({ id }) => id === channel)) return apiError('channel_not_found');
    whispers.push({ user, text });
    return apiSuccess({});
  }

  function lookUp({ email = '' }: Arguments): HttpReply {
    return Object.hasOwn(users, email) ? apiSuccess({ user: { id: users[email] } }) : apiError('users_not_found');
  }

  function describeUser({ user: id }: Arguments): HttpReply {
    const email = Object.keys(users).find((each) => users[each] === id);
    return email ? apiSuccess({ user: { id, profile: { email } } }) : apiError('user_not_found');
  }

  function openView({ trigger_id: trigger = '', view }: Arguments): HttpReply {
    const error = people.open(trigger, view);
    return error ? apiError(error) : apiSuccess({});
  }

  const methods = new Map([
    [
      '/api/auth.test',
      () => apiSuccess({ team: 'Stand-in', team_id: 'T0000000', user_id: 'U0000000', bot_id: 'B0000000' }),
    ],
    ['/api/chat.postMessage', postMessage],
    ['/api/chat.update', update],
    ['/api/chat.postEphemeral', whisper],
    ['/api/users.lookupByEmail', lookUp],
    ['/api/users.info', describeUser],
    ['/api/views.open', openView],
    ['/api/apps.connections.open', () => apiSuccess({ url: socket.newAddress() })],
  ]);

  function callApi(request: HttpRequest): HttpReply {
    const method = methods.get(request.path);
    if (!method) return apiError('unknown_method');
    const isJson = request.headers['content-type']?.startsWith('application/json') ?? false;
    const args = parseArguments(request.body, isJson);
    if (!args) return apiError(isJson ? 'invalid_json' : 'invalid_arguments');
    const given = request.headers.authorization?.replace(/^Bearer /, '') ?? (isJson ? undefined : args.token);
    if (given !== (request.path === '/api/apps.connections.open' ? appToken : token))
      return apiError(given ? 'invalid_auth' : 'not_authed');
    return method(args);
  }

  function callWebhook(request: HttpRequest): HttpReply {
    const [channel] = names;
    if (!channel) return { status: 404, body: 'channel_not_found' };
    const args = parseArguments(request.body, true);
    if (!args) return { status: 400, body: 'invalid_payload' };
    const error = contentError(args, 'post');
    if (error) return { status: 400, body: error };
    store(channel, args, 'webhook');
    return { status: 200, body: 'ok' };
  }

  const server = await serve((request) => {
    const isWebhook = request.path === webhookPath;
    if (isWebhook || request.path === '/api/chat.postMessage') attempts++;
    const isEdit = request.path === '/api/chat.update';
    if (isEdit) edits++;
    if (
      failure &&
      failuresLeft > 0 &&
      (failure.editsOnly ? isEdit : isWebhook || request.path.startsWith('/api/chat.'))
    ) {
      failuresLeft--;
      return failureReply(failure, isWebhook);
    }
    if (isWebhook) return callWebhook(request);
    return request.path.startsWith('/api/') ? callApi(request) : { status: 404, body: 'no_service' };
  });

  return {
    apiUrl: `${server.url}/api/`,
    webhookUrl: `${server.url}${webhookPath}`,
    token,
    appToken,
    messages,
    posts,
    whispers,
    people,
    socket,
    get edits() {
      return edits;
    },
    get attempts() {
      return attempts;
    },
    failWith(next) {
      failure = next;
      failuresLeft = next?.times ?? Infinity;
    },
    async stop() {
      await Promise.all([server.stop(), socket.stop()]);
    },
  };
}

function parseArguments(body: string, isJson: boolean): Arguments | undefined {
  try {
    return callArguments.parse(isJson ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body)));
  } catch {
    return undefined;
  }
}

function apiSuccess(fields: object): HttpReply {
  return { status: 200, body: { ok: true, ...fields } };
}

/** The Web API reports failure with status 200. */
function apiError(error: string): HttpReply {
  return { status: 200, body: { ok: false, error } };
}

function failureReply(failure: SlackFailure, isWebhook: boolean): HttpReply {
  if (failure.status === 429 || failure.retryAfter !== undefined) {
    const body = isWebhook ? 'rate_limited' : { ok: false, error: 'ratelimited' };
    return { status: failure.status ?? 429, headers: { 'retry-after': `${failure.retryAfter ?? 1}` }, body };
  }
  const error = failure.error ?? 'internal_error';
  const reply = isWebhook ? { status: failure.error ? 400 : 500, body: error } : apiError(error);
  return { ...reply, status: failure.status ?? reply.status };
}
