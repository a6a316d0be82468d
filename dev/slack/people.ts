import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { SocketMode } from './socket-mode.ts';

const triggerLifeMs = 3000;

const plainText = (longest: number): z.ZodType =>
  z.object({ type: z.literal('plain_text'), text: z.string().min(1).max(longest) });
const modal = z.looseObject({
  type: z.literal('modal'),
  title: plainText(24),
  submit: plainText(24),
  private_metadata: z.string().max(3000).optional(),
  blocks: z.array(
    z.looseObject({
      type: z.string(),
      block_id: z.string().optional(),
      element: z.looseObject({ type: z.string(), action_id: z.string() }).optional(),
    }),
  ),
});
const withButtons = z.looseObject({
  type: z.literal('actions'),
  elements: z.array(z.looseObject({ action_id: z.string(), value: z.string().optional() })),
});

export type Modal = z.infer<typeof modal>;

/** What the people in the workspace do with an app's messages and forms. */
export class People {
  /** The forms that apps have opened. */
  readonly modals: Modal[] = [];
  readonly #socket: SocketMode;
  readonly #triggers = new Map<string, number>();

  constructor(socket: SocketMode) {
    this.#socket = socket;
  }

  async press(message: { channelId: string; blocks?: unknown[] }, actionId: string, userId: string): Promise<void> {
    const button = (message.blocks ?? [])
      .flatMap((block) => withButtons.safeParse(block).data?.elements ?? [])
      .find((each) => each.action_id === actionId);
    if (!button) throw new Error(`The message has no button ${actionId}`);
    const trigger = randomUUID();
    this.#triggers.set(trigger, Date.now() + triggerLifeMs);
    const payload = {
      type: 'block_actions',
      user: userOf(userId),
      trigger_id: trigger,
      channel: { id: message.channelId },
      actions: [button],
    };
    await this.#socket.send(payload, false);
  }

  /** The error code with which Slack would refuse to open it, if any. */
  open(trigger: string, view: unknown): string | undefined {
    if (Date.now() > (this.#triggers.get(trigger) ?? 0)) return 'expired_trigger_id';
    const { data } = modal.safeParse(view);
    if (!data) return 'invalid_arguments';
    this.#triggers.delete(trigger);
    this.modals.push(data);
    return undefined;
  }

  /** `values` are by the id of their block. Resolves with the app's answer. */
  submit(view: Modal, values: Record<string, string>, userId: string): Promise<unknown> {
    const filled = view.blocks.flatMap(({ block_id: id = '', element }) => {
      const field = element?.type === 'datepicker' ? 'selected_date' : 'value';
      return element ? [[id, { [element.action_id]: { type: element.type, [field]: values[id] ?? null } }]] : [];
    });
    return this.#socket.send(
      {
        type: 'view_submission',
        user: userOf(userId),
        view: { ...view, state: { values: Object.fromEntries(filled) } },
      },
      true,
    );
  }
}

function userOf(id: string): object {
  return { id, username: id.toLowerCase(), team_id: 'T0000000' };
}
