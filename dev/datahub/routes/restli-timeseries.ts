import { z } from 'zod';
import type { Gms } from '../gms.ts';
import { valuesAt } from '../model/json.ts';
import type { Row } from '../model/records.ts';
import { Refusal } from '../refusal.ts';
import { maybe } from './envelopes.ts';
import { cappedCount } from './paging.ts';
import { type Route, ok, parseJson } from './router.ts';

const conditions = {
  EQUAL: (order: number) => order === 0,
  GREATER_THAN: (order: number) => order > 0,
  GREATER_THAN_OR_EQUAL_TO: (order: number) => order >= 0,
  LESS_THAN: (order: number) => order < 0,
  LESS_THAN_OR_EQUAL_TO: (order: number) => order <= 0,
};

const criterion = z.object({
  field: z.string(),
  value: z.string().default(''),
  values: z.array(z.string()).default([]),
  condition: z.enum(Object.keys(conditions) as (keyof typeof conditions)[]).default('EQUAL'),
  negated: z.boolean().default(false),
});

const timeseriesQuery = z.object({
  urn: z.string(),
  entity: z.string(),
  aspect: z.string(),
  startTimeMillis: maybe(z.int()),
  endTimeMillis: maybe(z.int()),
  limit: maybe(z.int()),
  latestValue: maybe(z.boolean()),
  filter: maybe(z.object({ or: z.array(z.object({ and: z.array(criterion) })).default([]) })),
  sort: maybe(z.object({ field: z.string(), order: z.enum(['ASCENDING', 'DESCENDING']) })),
});

export function timeseriesRoute(gms: Gms): Route {
  return {
    on: 'POST /aspects?action=getTimeseriesAspectValues',
    handle({ request }) {
      const { urn, entity, aspect, sort, filter, ...query } = parseJson(request.body, timeseriesQuery);
      gms.privileges.checkEntities([urn]);
      if (gms.quirks.timeseriesIndexFails) throw new Refusal('internal', 'ESQueryException: Search query failed:');
      const alternatives = filter?.or ?? [];
      const points = gms.timeseries
        .points(urn, aspect, { from: query.startTimeMillis, to: query.endTimeMillis })
        .filter(
          (row) => alternatives.length === 0 || alternatives.some(({ and }) => and.every((one) => meets(row, one))),
        );
      if (sort) {
        const sign = sort.order === 'ASCENDING' ? 1 : -1;
        points.sort((a, b) => sign * compare(fieldOf(a, sort.field), fieldOf(b, sort.field)));
      }
      const values = points.slice(0, cappedCount(query.limit ?? Infinity)).map(({ value, systemMetadata }) => ({
        // Rest.li sends bytes as one character each.
        aspect: { contentType: 'application/json', value: Buffer.from(JSON.stringify(value)).toString('latin1') },
        systemMetadata,
      }));
      // `latestValue` changes the limit that is echoed, and nothing else.
      return ok({
        value: { entityName: entity, aspectName: aspect, limit: query.latestValue ? 1 : query.limit, values },
      });
    },
  };
}

function meets(row: Row, { field, value, values, condition, negated }: z.infer<typeof criterion>): boolean {
  const actual = fieldOf(row, field);
  const candidates = values.length > 0 ? values : [value];
  const holds =
    actual !== undefined && candidates.some((candidate) => conditions[condition](compare(actual, candidate)));
  return holds !== negated;
}

function fieldOf(row: Row, field: string): unknown {
  return valuesAt(row.value, field.split('.'))[0];
}

function compare(a: unknown, b: unknown): number {
  return typeof a === 'number' ? a - Number(b) : String(a).localeCompare(String(b));
}
