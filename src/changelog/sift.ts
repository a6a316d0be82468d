import { REVERSE_EDGE_ASPECTS, aspectsRead, isTimeseries } from '../core/facts/aspects.ts';
import { definesLabels } from '../core/facts/classification.ts';
import { RISK_TAG_MARK } from '../core/facts/own-writes.ts';
import { gather } from '../core/support/collections.ts';
import { entityTypeOf, isModel, tableOrSelf } from '../core/urn/urn.ts';
import { type RecordHead, Undecodable, peek } from './decode.ts';

/** For fewer, decoding them takes less time than asking. */
const FEWEST_WORTH_ASKING = 20;

/** Whether a message can matter: always, never, or only if some model reads this entity. */
type Relevance = boolean | { ifWatched: string };

/**
 * Drops the messages that the mirror would ignore, before they are decoded. In most catalogs most tables feed no model.
 * An entity that becomes watched after the answer is fetched from GMS, which had these changes before the log did.
 */
export async function sift<Message extends { value: Buffer | null }>(
  messages: readonly Message[],
  watchedAmong: (urns: string[]) => Promise<ReadonlySet<string>>,
): Promise<{ message: Message; head?: RecordHead }[]> {
  const heads = messages.map(({ value }) => headOf(value));
  const relevances = messages.map(({ value }, i) => (heads[i] ? relevanceOf(heads[i], value) : true));
  const open = new Set(relevances.filter((each) => typeof each === 'object').map(({ ifWatched }) => ifWatched));
  const watched = open.size < FEWEST_WORTH_ASKING ? open : await watchedAmong([...open]);
  return gather(relevances.entries(), ([i, relevance]) =>
    (typeof relevance === 'object' ? watched.has(relevance.ifWatched) : relevance)
      ? { message: messages[i] as Message, head: heads[i] }
      : [],
  );
}

/** Undefined for a record that will be set aside. */
function headOf(value: Buffer | null): RecordHead | undefined {
  try {
    return peek(value);
  } catch (error) {
    if (error instanceof Undecodable) return undefined;
    throw error;
  }
}

function relevanceOf({ entityUrn: urn, aspectName: aspect, changeType }: RecordHead, value: Buffer | null): Relevance {
  if (urn === null || aspect === null) return true;
  const type = entityTypeOf(urn);
  if (!aspectsRead(type).includes(aspect)) return false;
  // A dataset's key goes into the index of names.
  const isMirroredEverywhere =
    isModel(urn) ||
    isTimeseries(aspect) ||
    REVERSE_EDGE_ASPECTS[type] === aspect ||
    aspect === 'datasetKey' ||
    definesLabels(type);
  // A rollback can bring our tag back on an asset that no model reads any more.
  const mayHoldOurTag = aspect === 'globalTags' && value?.includes(RISK_TAG_MARK) === true;
  return isMirroredEverywhere || mayHoldOurTag || changeType === 'DELETE' || { ifWatched: tableOrSelf(urn) };
}
