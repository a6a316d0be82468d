import { GmsError, type GmsHttp } from './http.ts';
import { isForbidden } from './refusals.ts';

/** So that an upgrade is noticed without a restart. */
const TRUSTED_FOR_MS = 60_000;
const NO_SUCH_MODEL = 'urn:li:mlModel:(urn:li:dataPlatform:regate,probe,PROD)';

/** What some releases lack, and what follows from it. */
const FEATURES = {
  selectiveReads: 'reads of aspects that it may not know, so all aspects of an entity are read',
  incidentDetails: 'stages, assignees and start times of incidents, so ours have none',
  modelInputs: 'runs that point at models, so ours name their model only in their properties',
  modelIncidents: 'incidents on models, so ours are only on the asset at fault',
  propertySettings: 'settings of structured properties, so ours are not offered as search filters',
};
type Feature = keyof typeof FEATURES;

/** What a server was lately seen to have. Version numbers are no guide: DataHub Cloud and forks have their own. */
export class GmsFeatures {
  readonly #http: GmsHttp;
  readonly #seen = new Map<Feature, { isThere: boolean; at: number }>();
  #probe?: Promise<boolean>;
  #hasTriedARead = false;

  constructor(http: GmsHttp) {
    this.#http = http;
  }

  get missing(): string[] {
    return [...this.#seen.keys()].filter((feature) => this.has(feature) === false).map((feature) => FEATURES[feature]);
  }

  /** Undefined if it has not been seen either way of late. */
  has(feature: Feature): boolean | undefined {
    const seen = this.#seen.get(feature);
    return seen && Date.now() < seen.at + TRUSTED_FOR_MS ? seen.isThere : undefined;
  }

  note(feature: Feature, isThere: boolean): boolean {
    this.#seen.set(feature, { isThere, at: Date.now() });
    return isThere;
  }

  /** Whether `batchGet` ignores the name of an aspect that it does not know. */
  async readsSelectively(): Promise<boolean> {
    const known = this.has('selectiveReads');
    if (known !== undefined) return known;
    this.#probe ??= this.#ignoresUnknownAspects()
      .then((isThere) => this.note('selectiveReads', isThere))
      .finally(() => (this.#probe = undefined));
    return this.#probe;
  }

  /** Lets the first read answer that question too. Undefined for any later one, and if it fails for whatever reason. */
  async readAsProbe(path: string, requests: readonly object[]): Promise<unknown> {
    if (this.#hasTriedARead) return undefined;
    this.#hasTriedARead = true;
    const body = requests.map((request) => ({ ...request, noSuchAspect: {} }));
    const answer = await this.#http.send(path, body).catch(() => undefined);
    if (answer !== undefined) this.note('selectiveReads', true);
    return answer;
  }

  /** A passing failure can look like an old release. That costs time, and loses nothing. */
  async #ignoresUnknownAspects(): Promise<boolean> {
    const path = '/openapi/v3/entity/mlModel/batchGet';
    const body = [{ urn: NO_SUCH_MODEL, mlModelKey: {}, noSuchAspect: {} }];
    try {
      await this.#http.read(path, body, (error) => error.status !== 500);
      return true;
    } catch (error) {
      // GMS looks at the names before it looks at privileges.
      if (isForbidden(error)) return true;
      if (error instanceof GmsError && error.status === 500) return false;
      throw error;
    }
  }
}
