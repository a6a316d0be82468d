import pLimit from 'p-limit';

const CONCURRENT_MODELS = 16;

/** Several at a time, so that their reads share batches. After a failure no more are started. */
export function mapModels<T, R>(models: readonly T[], work: (model: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(CONCURRENT_MODELS);
  return limit.map(models, work).finally(() => limit.clearQueue());
}
