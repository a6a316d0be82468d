import { z } from 'zod';

const mostBlocks = 50;
// Slack does not document these two. They are where its users report being refused.
const longestBlocksText = 13_200;
const longestEditBytes = 4_000;

function textObject(longest: number, types = ['mrkdwn', 'plain_text']): z.ZodType {
  return z.looseObject({ type: z.enum(types), text: z.string().min(1).max(longest) });
}

function block<T extends string>(type: T, fields: z.ZodRawShape = {}): z.ZodObject<{ type: z.ZodLiteral<T> }> {
  return z.looseObject({ type: z.literal(type), block_id: z.string().max(255).optional(), ...fields });
}

const button = z.looseObject({
  type: z.literal('button'),
  text: textObject(75, ['plain_text']),
  value: z.string().max(2_000).optional(),
  url: z.string().max(3_000).optional(),
});
const control = z.union([button, z.looseObject({ type: z.string().refine((type) => type !== 'button') })]);

const blockList = z
  .array(
    z.discriminatedUnion('type', [
      block('section', {
        text: textObject(3_000).optional(),
        fields: z.array(textObject(2_000)).min(1).max(10).optional(),
        accessory: control.optional(),
      }).refine((section) => 'text' in section || 'fields' in section),
      block('header', { text: textObject(150, ['plain_text']) }),
      block('context', {
        elements: z
          .array(z.union([textObject(3_000), block('image')]))
          .min(1)
          .max(10),
      }),
      block('actions', { elements: z.array(control).min(1).max(25) }),
      block('markdown', { text: z.string().max(12_000) }),
      block('divider'),
      block('image'),
      block('rich_text'),
    ]),
  )
  .max(mostBlocks);

/** The error code with which Slack would refuse this content, if any. */
export function contentError(
  { text, blocks }: { text?: string; blocks?: unknown[] },
  purpose: 'post' | 'edit',
): string | undefined {
  if (!text && !blocks?.length) return 'no_text';
  if (blocks && !blockList.safeParse(blocks).success) return 'invalid_blocks';
  if (textLength(blocks) > longestBlocksText) return 'msg_blocks_too_long';
  if (purpose === 'edit' && Buffer.byteLength(text ?? '') > longestEditBytes) return 'msg_too_long';
  return undefined;
}

function textLength(node: unknown): number {
  if (typeof node !== 'object' || node === null) return 0;
  return Object.entries(node).reduce(
    (sum, [field, value]) => sum + (field === 'text' && typeof value === 'string' ? value.length : textLength(value)),
    0,
  );
}
