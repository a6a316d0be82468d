import avro from 'avsc';
import { isTimeseries } from '../model/aspects.ts';
import type { ChangeLog } from '../model/records.ts';
import { type Layout, changeLogSchema, schemaId } from './layouts.ts';

export type { ChangeLog, Layout };

const types = new Map<Layout, avro.Type>();

/**
 * A Kafka message value: a zero byte, the schema id, then Avro. Fields the layout lacks are left out.
 * An aspect given as a Buffer is sent as it is, which is how a test makes a broken one.
 */
export function encodeChangeLog(record: ChangeLog, layout: Layout): Buffer {
  const frame = Buffer.alloc(5);
  frame.writeInt32BE(schemaId(layout, isTimeseries(record.aspectName) ? 'timeseries' : 'versioned'), 1);
  const body = typeOf(layout).toBuffer({
    ...record,
    aspect: genericAspect(record.aspect),
    previousAspectValue: genericAspect(record.previousAspectValue),
  });
  return Buffer.concat([frame, body]);
}

/** The record in Avro's JSON encoding, as the event feed sends it: unions wrapped, and bytes as one character each. */
export function changeLogAsJson(record: ChangeLog, layout: Layout): string {
  const type = typeOf(layout);
  return type.toString(type.fromBuffer(encodeChangeLog(record, layout).subarray(5)));
}

function typeOf(layout: Layout): avro.Type {
  const type = types.get(layout) ?? avro.Type.forSchema(changeLogSchema(layout) as avro.Schema);
  types.set(layout, type);
  return type;
}

function genericAspect(value: object | undefined): object | null {
  if (!value) return null;
  return {
    value: Buffer.isBuffer(value) ? value : Buffer.from(JSON.stringify(value)),
    contentType: 'application/json',
  };
}
