import { isTimeseries } from '../model/aspects.ts';
import { isObject } from '../model/json.ts';
import type { ChangeLog, Row } from '../model/records.ts';
import { deletesEntity } from './search.ts';

/** The only place where timeseries points are kept. */
export class TimeseriesIndex {
  readonly #pointsByUrn = new Map<string, Map<string, { aspect: string; row: Row }>>();

  apply(event: ChangeLog): void {
    const { entityUrn: urn, aspectName: aspect, aspect: value, systemMetadata = {} } = event;
    if (deletesEntity(event)) this.#pointsByUrn.delete(urn);
    if (!isTimeseries(aspect) || !isObject(value)) return;

    const identity = JSON.stringify([
      aspect,
      value.timestampMillis,
      value.eventGranularity,
      value.messageId,
      value.partitionSpec,
    ]);
    const points = this.#pointsByUrn.get(urn) ?? new Map<string, { aspect: string; row: Row }>();
    this.#pointsByUrn.set(urn, points.set(identity, { aspect, row: { value, systemMetadata } }));
  }

  /** Newest first, by the time each point was reported. Both bounds are inclusive. */
  points(urn: string, aspect: string, { from = -Infinity, to = Infinity }: { from?: number; to?: number } = {}): Row[] {
    return [...(this.#pointsByUrn.get(urn)?.values() ?? [])]
      .filter((point) => point.aspect === aspect)
      .map((point) => point.row)
      .filter((row) => reportedAt(row) >= from && reportedAt(row) <= to)
      .sort((a, b) => reportedAt(b) - reportedAt(a));
  }

  count(urn: string): number {
    return this.#pointsByUrn.get(urn)?.size ?? 0;
  }
}

function reportedAt(row: Row): number {
  return Number(row.value.timestampMillis);
}
