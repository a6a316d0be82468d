import { MalformedAspect } from '../facts/project.ts';
import { SetupError } from '../support/errors.ts';
import type { JsonRecord } from './json-records.ts';

/** Runs `use` on each record of a file, and names the line of one that it finds malformed. */
export function forEachRecord(path: string, records: readonly JsonRecord[], use: (record: unknown) => void): void {
  for (const record of records) {
    try {
      use(record.value);
    } catch (error) {
      if (!(error instanceof MalformedAspect)) throw error;
      throw new SetupError(`${path}:${record.line()}: ${error.message}.`);
    }
  }
}
