import { CatalogReader, type CatalogSource } from '../../core/facts/catalog.ts';
import { assembleEntity } from '../../core/facts/entity.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { reasonOf } from '../../core/support/errors.ts';
import { diffsById } from '../../store/diff-stream.ts';
import type { AlertEntry } from '../../store/slack/entry.ts';
import type { State } from '../../store/state.ts';
import { readEntities } from '../../store/stored-entities.ts';
import { type FailureLog, Fatal, within } from '../../util/loop.ts';
import { contextOf } from './context.ts';
import { type SlackSettings, routeFor } from './routes.ts';

/** A GMS that hangs holds up the other alerts for no longer than this. */
export const MAX_LOAD_MS = 10_000;

export interface AddressingOptions {
  state: State;
  settings: SlackSettings;
  catalog: () => CatalogSource;
  signal: AbortSignal;
}

/**
 * Gives each new entry its route and its owners. Where GMS fails, owners go by their ids, but a route is never guessed:
 * that entry is left without a context. Returns why, if any was.
 */
export async function addContexts(
  { state, settings, catalog, signal }: AddressingOptions,
  entries: readonly AlertEntry[],
  { report, diffId }: { report: ModelReport; diffId?: string },
  failures: FailureLog,
): Promise<string | undefined> {
  const [latest] = await diffsById(state, diffId ? [diffId] : []);
  const read = <T>(source: CatalogSource, compute: (reader: CatalogReader) => T): Promise<T> => {
    const reader = new CatalogReader(source);
    return within(
      MAX_LOAD_MS,
      reader.settle(() => compute(reader)),
    );
  };
  const note = (what: string, error: unknown): string => {
    if (error instanceof Fatal || signal.aborted) throw error;
    failures.report(what, error);
    return `${what}: ${reasonOf(error)}`;
  };

  const source = catalog();
  let problem: string | undefined;
  const routes = new Map<AlertEntry['severity'], string>();
  for (const severity of new Set(entries.map((entry) => entry.severity))) {
    try {
      routes.set(severity, await read(source, (reader) => routeFor(reader, settings, report, severity)));
    } catch (error) {
      problem = note('Cannot tell which route an alert takes, so it waits', error);
    }
  }

  const contextsIn = (reader: CatalogReader): AlertEntry['context'][] =>
    entries.map((entry) => {
      const route = routes.get(entry.severity);
      return route === undefined ? undefined : contextOf(reader, route, entry, report, latest?.diff);
    });
  const contexts = await read(source, contextsIn).catch((error: unknown) => {
    note('Cannot read the names of owners, so an alert gives their ids', error);
    return read(mirroredOnly(state, source), contextsIn);
  });
  for (const [i, entry] of entries.entries()) entry.context = contexts[i];
  return problem;
}

/** What the mirror lacks reads as empty, which is good enough only for names. */
function mirroredOnly(state: State, { baselines }: CatalogSource): CatalogSource {
  return {
    baselines,
    async load(urns) {
      const found = new Map((await readEntities(state, urns)).map(({ entity }) => [entity.urn, entity]));
      return urns.map((urn) => found.get(urn) ?? assembleEntity(urn));
    },
  };
}
