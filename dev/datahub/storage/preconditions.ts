import type { Proposal, Row } from '../model/records.ts';
import { Refusal } from '../refusal.ts';

/** Enforces a proposal's change type and conditional headers. */
export function checkPreconditions(
  proposal: Omit<Proposal, 'value'>,
  current: Row | undefined,
  entityExists: boolean,
): 'write' | 'drop' {
  const { changeType, urn, aspect, headers = {} } = proposal;
  const header = (name: string): string | undefined =>
    Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];

  if ((changeType === 'CREATE' && current) || (changeType === 'CREATE_ENTITY' && entityExists)) {
    if (header('if-none-match') === '*') return 'drop';
    const subject = changeType === 'CREATE' ? `aspect ${aspect}` : 'entity key';
    throw new Refusal('validation', `Cannot perform ${changeType} since the ${subject} already exists for ${urn}`);
  }

  const expected = header('if-version-match');
  const actual = current?.systemMetadata.version ?? '-1';
  if (expected !== undefined && expected !== actual) {
    throw new Refusal('precondition', `Expected version ${expected}, actual version ${actual}`);
  }

  // A missing header or row compares as NaN, which fails neither test.
  const modified = current?.auditStamp?.time ?? NaN;
  if (
    modified > Date.parse(header('if-unmodified-since') ?? '') ||
    modified <= Date.parse(header('if-modified-since') ?? '')
  ) {
    throw new Refusal('precondition', `${aspect} was last modified at ${new Date(modified).toISOString()}`);
  }
  return 'write';
}
