import { z } from 'zod';
import { oneOrMany, word } from '../support/schemas.ts';
import type { PolicyDocument } from './policy.ts';

/** Someone whose name was checked: by a sign-in, a named token or Slack. */
export interface Identity {
  name: string;
  /** Whatever else stands for the same person, such as an e-mail address or the provider's own id. */
  aliases: string[];
}

/** Kept beside a waiver or override that waits for a second person. */
export interface ApprovalRequest {
  /** All that stands for whoever asked. Empty if the name in `by` was taken on trust. */
  requester: string[];
}

export interface Approval {
  by: string;
  reason?: string;
  at: string;
}

const approvals = z.object({ rules: oneOrMany(word).default([]) }).prefault({});

export function needsApproval({ written }: PolicyDocument, rules: readonly string[]): boolean {
  return approvals.parse(written['approvals']).rules.some((rule) => rules.includes(rule.toLowerCase()));
}

export function requestBy(identity: Identity | undefined): ApprovalRequest {
  return { requester: identity ? [identity.name, ...identity.aliases] : [] };
}

export function isOwnRequest({ name, aliases }: Identity, by: string, { requester }: ApprovalRequest): boolean {
  const own = [name, ...aliases].map((each) => each.toLowerCase());
  return [by, ...requester].some((each) => own.includes(each.toLowerCase()));
}
