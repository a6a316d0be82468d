import type { MeAnswer } from '../../../server/api/routes/me.ts';
import { useAnswer } from './use-answer.ts';

/** Asked once, since it changes only with a new sign-in. */
export function useMe(): MeAnswer | undefined {
  return useAnswer<MeAnswer>('/me', { version: '' }).value;
}
