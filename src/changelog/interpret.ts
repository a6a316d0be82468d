import { aspectsRead, keyAspectOf } from '../core/facts/aspects.ts';
import { MalformedAspect, type Projection, dated, project, unchanged } from '../core/facts/project.ts';
import { parseJson } from '../core/support/text.ts';
import { entityTypeOf, isUrn, tableOrSelf } from '../core/urn/urn.ts';
import type { Change, SetAsideRecord } from '../store/changes.ts';
import { type ChangeLogRecord, type RecordHead, Undecodable, decode, peek } from './decode.ts';
import type { WriterSchemas } from './registry.ts';
import { versionRestatedBy } from './restatement.ts';

interface LogMessage {
  topic: string;
  partition: number;
  offset: string;
  key: Buffer | null;
  value: Buffer | null;
  /** If it has been peeked at already. */
  head?: RecordHead;
}

export interface Interpretation {
  change?: Change;
  setAside?: SetAsideRecord;
}

/** The HTTP feed names only the topic. */
type Place = Pick<SetAsideRecord, 'topic' | 'partition' | 'offset'>;

/** A record in either encoding. Both methods throw `Undecodable`. */
interface Encoded {
  peek(): Pick<RecordHead, 'entityUrn' | 'aspectName'>;
  decode(): ChangeLogRecord | Promise<ChangeLogRecord>;
  key?: Buffer | null;
}

/** What a Kafka message means for the mirror. */
export function interpret(
  { key, value, head, topic, partition, offset }: LogMessage,
  schemas: Pick<WriterSchemas, 'cached' | 'fetch'>,
  projection: Projection,
): Promise<Interpretation> {
  return interpretEvent(
    { key, peek: () => head ?? peek(value), decode: () => decode(value as Buffer, schemas) },
    { topic, partition, offset },
    projection,
  );
}

/** What an event means for the mirror. Most mean nothing. */
export async function interpretEvent(event: Encoded, place: Place, projection: Projection): Promise<Interpretation> {
  let urn: string | undefined;
  const urnInKey = (): string | undefined => [event.key?.toString() ?? ''].find(isUrn);
  try {
    const head = event.peek();
    urn = head.entityUrn ?? urnInKey();
    if (urn === undefined) throw new Undecodable('it names no entity');
    const wanted = aspectsRead(entityTypeOf(urn));
    if (head.aspectName === null ? wanted.length === 0 : !wanted.includes(head.aspectName)) return {};
    return { change: changeOf(urn, await event.decode(), place, projection) };
  } catch (error) {
    if (!(error instanceof Undecodable || error instanceof MalformedAspect)) throw error;
    urn ??= urnInKey();
    return {
      setAside: { ...place, urn, reason: error.message },
      change: urn === undefined ? undefined : { urn, updates: 'doubtful', origin: { urn, ...place } },
    };
  }
}

function changeOf(
  urn: string,
  record: ChangeLogRecord,
  { topic, partition, offset }: Place,
  projection: Projection,
): Change | undefined {
  const { changeType, aspectName, aspect, systemMetadata, created } = record;
  const [time, version] = [created?.time, systemMetadata?.version ?? undefined];
  const restates = versionRestatedBy(record);
  if (restates !== undefined && aspectName !== null)
    return { urn, updates: dated([unchanged(urn, aspectName)], time), time, version, restates };

  const change: Change = {
    urn,
    updates: 'doubtful',
    time,
    version,
    origin: {
      urn,
      aspect: aspectName ?? undefined,
      changeType,
      actor: created?.actor,
      time: time === undefined ? undefined : (new Date(time).toJSON() ?? undefined),
      topic,
      partition,
      offset,
    },
  };
  // A delete has no version to order it by, and under change data capture its `aspect` is the deleted value.
  if (changeType === 'DELETE' || !aspect || aspectName === null) {
    const erases = changeType === 'DELETE' && aspectName === keyAspectOf(entityTypeOf(urn)) && tableOrSelf(urn) === urn;
    return { ...change, erases };
  }

  const content = parseJson(aspect.value.toString());
  if (content === undefined) throw new Undecodable(`its ${aspectName} is not JSON`);
  change.updates = dated(project(urn, aspectName, content, projection), time);
  return change.updates.length > 0 ? change : undefined;
}
