import type { z } from 'zod';
import type { Caller, Need } from './access.ts';
import type { WatcherView } from './watcher-view.ts';

export interface Call<Params, Query, Body> {
  params: Params;
  query: Query;
  body: Body;
  caller: Caller;
  watcher: WatcherView;
  /** The client has gone, or the time is up. */
  signal: AbortSignal;
}

/** One operation. Its schemas validate the request, type the answer and make the OpenAPI document. */
export interface Route<Params = unknown, Query = unknown, Body = unknown, Answer = unknown> {
  id: string;
  method: 'get' | 'post';
  /** Below `BASE_PATH`, with `{name}` for each parameter. */
  path: string;
  summary: string;
  need: Need;
  params?: z.ZodType<Params>;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  isBodyOptional?: true;
  /** 200 unless given. */
  status?: 201;
  answer: z.ZodType<Answer>;
  handle(call: Call<Params, Query, Body>): Promise<NoInfer<Answer>>;
}

export function defineRoute<Params, Query, Body, Answer>(route: Route<Params, Query, Body, Answer>): Route {
  return route;
}
