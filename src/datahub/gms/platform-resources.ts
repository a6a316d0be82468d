import type { Gms } from './client.ts';
import { GmsError } from './http.ts';

/** v0.14 has no such type, and answers a read of one with 500. A server that fails on a model too is merely down. */
export async function hasPlatformResources(gms: Gms): Promise<boolean> {
  try {
    await gms.get('platformResource', ['urn:li:platformResource:regate-probe'], ['platformResourceKey']);
    return true;
  } catch (error) {
    if (!(error instanceof GmsError) || error.status !== 500) throw error;
    await gms.get('mlModel', ['urn:li:mlModel:(urn:li:dataPlatform:regate,probe,PROD)'], ['mlModelKey']);
    return false;
  }
}
