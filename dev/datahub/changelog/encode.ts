import avro from 'avsc';
import { isTimeseries } from '../model/aspects.ts';
import type { ChangeLog } from '../model/records.ts';
import { changeLogSchema, type Layout, schemaId } from './layouts.ts';

export type { ChangeLog, Layout };

const types = new Map<Layout, avro.Type>();

/**
 * A Kafka message value: a zero byte, the schema id, then Avro. Fields the layout lacks are left out.
 * An aspect given as a Buffer is sent as it is, which is how a test makes a broken one.
 */
export function encodeChangeLog(record: ChangeLog, layout: Layout): Buffer {
  const type = types.get(layout) ?? avro.Type.forSchema(changeLogSchema(layout) as avro.Schema);
  types.set(layout, type);

  const frame = Buffer.alloc(5);
  frame.writeInt32BE(schemaId(layout, isTimeseries(record.aspectName) ? 'timeseries' : 'versioned'), 1);
  const body = type.toBuffer({
    ...record,
    aspect: genericAspect(record.aspect),
    previousAspectValue: genericAspect(record.previousAspectValue),
  });
  return Buffer.concat([frame, body]);
}

function genericAspect(value: object | undefined): object | null {
  if (!value) return null;
  return {
    value: Buffer.isBuffer(value) ? value : Buffer.from(JSON.stringify(value)),
    contentType: 'application/json',
  };
}
