import { randomBytes } from 'node:crypto';
import type { State } from './state.ts';

const HASH = 'writes:lease';

/** What this installation remembers of its contest for the right to write under its prefix. */
export interface WriterRecord {
  /** Ids sort by age. */
  id: string;
  hasHeld: boolean;
  retryAt?: number;
  probationEndsAt?: number;
  rival?: string;
}

/** Gives the installation its id on first use. */
export async function openWriterRecord(state: State): Promise<WriterRecord> {
  const fresh = `${new Date(Date.now()).toISOString()}-${randomBytes(4).toString('hex')}`;
  await state.run([['HSETNX', state.key(HASH), 'id', fresh]]);
  const {
    id = fresh,
    hasHeld,
    retryAt,
    probationEndsAt,
    rival,
  } = await state.fields(HASH, ['id', 'hasHeld', 'retryAt', 'probationEndsAt', 'rival']);
  const timeOf = (text?: string): number | undefined => (text === undefined ? undefined : Number(text));
  return {
    id,
    hasHeld: hasHeld !== undefined,
    retryAt: timeOf(retryAt),
    probationEndsAt: timeOf(probationEndsAt),
    rival,
  };
}

export async function noteRival(state: State, rival: string, retryAt: number): Promise<void> {
  await state.run([['HSET', state.key(HASH), 'retryAt', retryAt, 'rival', rival]]);
}

export async function noteProbation(state: State, endsAt: number): Promise<void> {
  await state.run([['HSET', state.key(HASH), 'probationEndsAt', endsAt]]);
}

export async function noteWriterHeld(state: State): Promise<void> {
  await state.run([
    ['HSET', state.key(HASH), 'hasHeld', 1],
    ['HDEL', state.key(HASH), 'retryAt'],
  ]);
}

export async function setStandingBy(state: State, isStandingBy: boolean): Promise<void> {
  await state.run([['HSET', state.key(HASH), 'isStandingBy', isStandingBy ? 1 : 0]]);
}

/** Whether this installation was last found to have given way to another. */
export async function isStandingBy(state: State): Promise<boolean> {
  return (await state.fields(HASH, ['isStandingBy'])).isStandingBy === '1';
}
