import { stat } from 'node:fs/promises';

/** Whether a path, such as `/dev/stdin`, gives its content only once. */
export async function isPipe(path: string): Promise<boolean> {
  const stats = await stat(path).catch(() => undefined);
  return stats !== undefined && !stats.isFile();
}
