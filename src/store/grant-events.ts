import type { Command, State } from './state.ts';

/** What a person has just done to some waivers or overrides. An import makes none. */
export interface GrantEvent {
  family: 'waivers' | 'overrides';
  action: 'granted' | 'approved' | 'revoked';
  ids: string[];
}

/** For the same step that stores what was done. Without Slack nothing is queued, so that it gets no old news later. */
export async function announcing(state: State, event: GrantEvent | undefined): Promise<Command[]> {
  if (!event) return [];
  const { outputs } = await state.fields('meta', ['outputs']);
  if (outputs && !(JSON.parse(outputs) as string[]).includes('slack')) return [];
  return [
    ['RPUSH', state.key('slack', 'grant-events'), JSON.stringify(event)],
    ['PUBLISH', state.key('wake'), 'sinks'],
  ];
}

export async function nextGrantEvent(state: State): Promise<GrantEvent | undefined> {
  const [json] = await state.run<[string | null]>([['LINDEX', state.key('slack', 'grant-events'), 0]]);
  return json ? (JSON.parse(json) as GrantEvent) : undefined;
}

export function settlingGrantEvent(state: State): Command {
  return ['LPOP', state.key('slack', 'grant-events')];
}
