import { isDeepStrictEqual } from 'node:util';
import type { Proposal } from '../../core/gate/audit.ts';
import { isRecord } from '../../core/support/collections.ts';
import { parseJson, unicodeEscape } from '../../core/support/text.ts';
import { isModel } from '../../core/urn/urn.ts';
import type { Gms } from './client.ts';
import type { GmsFeatures } from './features.ts';
import { HiddenValues } from './hidden-values.ts';
import { GmsError, type GmsHttp } from './http.ts';
import { isForbidden } from './refusals.ts';

const DEFINITION = 'propertyDefinition';

/** The aspects that may name a model only on later releases: the field that does, and the feature that allows it. */
const NAMING_MODELS: Partial<Record<string, { field: string; feature: 'modelInputs' | 'modelIncidents' }>> = {
  dataProcessInstanceInput: { field: 'inputs', feature: 'modelInputs' },
  incidentInfo: { field: 'entities', feature: 'modelIncidents' },
};

/** Rest.li reads the value one byte per character, so anything beyond ASCII has to be escaped. */
export function proposalBody(value: unknown, contentType: string): Proposal['aspect'] {
  return { contentType, value: JSON.stringify(value).replace(/[\u007f-\uffff]/g, unicodeEscape) };
}

/** Sends proposals as the current release takes them and, if an older one refuses, again without what it lacks. */
export class GmsWrites {
  readonly #http: GmsHttp;
  readonly #features: GmsFeatures;
  readonly #gms: Gms;
  readonly #hiddenValues: HiddenValues;

  constructor(http: GmsHttp, features: GmsFeatures, gms: Gms) {
    this.#http = http;
    this.#features = features;
    this.#gms = gms;
    this.#hiddenValues = new HiddenValues(gms, features);
  }

  async propose(proposals: readonly Proposal[]): Promise<void> {
    for (const proposal of proposals) await this.#hiddenValues.refuseIfErasedBy(proposal);
    const sent = await this.#send(proposals);

    // v0.14 skips a proposal that names a model, without a word.
    for (const proposal of sent) {
      const feature = featureNeededBy(proposal);
      if (!feature || this.#features.has(feature)) continue;
      const isStored = await this.#isStored(proposal);
      if (!isStored) await this.#send([withoutModels(proposal)]);
      this.#features.note(feature, isStored);
    }
  }

  /** Returns the proposals as GMS took them. */
  async #send(proposals: readonly Proposal[]): Promise<readonly Proposal[]> {
    if (proposals.length === 0) return proposals;
    try {
      await this.#http.send('/aspects?action=ingestProposalBatch', { proposals, async: 'false' });
      return proposals;
    } catch (error) {
      if (!(error instanceof GmsError)) throw error;
      if (isForbidden(error) && proposals.some(({ aspectName }) => aspectName === DEFINITION)) {
        const advice =
          'Defining a property needs MANAGE_STRUCTURED_PROPERTIES, or on DataHub 1.0 and earlier EDIT_ENTITY on structured properties.';
        throw new GmsError(`${error.message} ${advice}`, error.status, 0, error.said);
      }
      const adapted = proposals.flatMap((proposal) => this.#adapted(proposal, error.said));
      if (isDeepStrictEqual(adapted, proposals)) throw error;
      return this.#send(adapted);
    }
  }

  /** The proposal without what the refusal objects to, which is the proposal itself if nothing can be done. */
  #adapted(proposal: Proposal, said: string): Proposal[] {
    const { aspectName } = proposal;
    const feature = featureNeededBy(proposal);
    if (aspectName === 'incidentInfo' && said.includes('unrecognized field')) {
      this.#features.note('incidentDetails', false);
      return [withoutDetails(proposal)];
    }
    if (feature && /is not a valid destination|Invalid format for aspect/.test(said)) {
      this.#features.note(feature, false);
      return [withoutModels(proposal)];
    }
    if (aspectName === 'structuredPropertySettings' && said.includes(`Unknown aspect ${aspectName}`)) {
      this.#features.note('propertySettings', false);
      return [];
    }
    const isFieldTaken = aspectName === DEFINITION && said.includes('collides with existing property mapping');
    return [isFieldTaken ? withVersion(proposal) : proposal];
  }

  async #isStored(proposal: Proposal): Promise<boolean> {
    const { entityType, entityUrn, aspectName } = proposal;
    const [entity] = await this.#gms.get(entityType, [entityUrn], [aspectName]);
    return modelsIn(aspectName, entity?.aspects.get(aspectName)?.value).length > 0;
  }
}

function modelsIn(aspectName: string, value: unknown): string[] {
  const field = NAMING_MODELS[aspectName]?.field;
  const urns = field !== undefined && isRecord(value) ? [value[field]].flat() : [];
  return urns.filter((urn) => typeof urn === 'string').filter(isModel);
}

function featureNeededBy({ aspectName, aspect }: Proposal): 'modelInputs' | 'modelIncidents' | undefined {
  const feature = NAMING_MODELS[aspectName]?.feature;
  return feature && modelsIn(aspectName, parseJson(aspect.value)).length > 0 ? feature : undefined;
}

function withoutDetails(incident: Proposal): Proposal {
  return edited(incident, ({ status, ...info }) => ({
    ...info,
    assignees: undefined,
    startedAt: undefined,
    status: { ...(isRecord(status) && status), stage: undefined },
  }));
}

function withoutModels(proposal: Proposal): Proposal {
  const field = NAMING_MODELS[proposal.aspectName]?.field ?? '';
  return edited(proposal, (value) => ({
    ...value,
    [field]: [value[field]].flat().filter((urn) => typeof urn === 'string' && !isModel(urn)),
  }));
}

/** An erased definition leaves its field in the search index. One with a version, of 14 digits, gets a new field. */
function withVersion(definition: Proposal): Proposal {
  const version = new Date().toISOString().replace(/\D/g, '').slice(0, 14);
  return edited(definition, (value) => ({ version, ...value }));
}

function edited(proposal: Proposal, edit: (value: Record<string, unknown>) => object): Proposal {
  const value = parseJson(proposal.aspect.value);
  return isRecord(value) ? { ...proposal, aspect: proposalBody(edit(value), proposal.aspect.contentType) } : proposal;
}
