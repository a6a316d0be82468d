import type { Installation } from './quiet.ts';

/** How many events the change log has taken. */
export async function countEvents({ admin, topics }: Installation): Promise<number> {
  const partitions = await Promise.all(topics.map((topic) => admin.fetchTopicOffsets(topic)));
  return partitions.flat().reduce((sum, { high }) => sum + Number(high), 0);
}
