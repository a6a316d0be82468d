import { isRecord } from '../support/collections.ts';
import { parseJson, unicodeEscape } from '../support/text.ts';
import type { GmsFeatures } from './gms-features.ts';
import { GmsError, type GmsHttp } from './gms-http.ts';

const RUN_INPUT = 'dataProcessInstanceInput';

export interface Proposal {
  entityType: string;
  entityUrn: string;
  changeType: 'CREATE' | 'PATCH' | 'UPSERT';
  aspectName: string;
  aspect: { contentType: string; value: string };
  headers?: Record<string, string>;
}

/** Rest.li reads the value one byte per character, so anything beyond ASCII has to be escaped. */
export function proposalBody(value: unknown, contentType: string): Proposal['aspect'] {
  return { contentType, value: JSON.stringify(value).replace(/[\u007f-\uffff]/g, unicodeEscape) };
}

/** Sends proposals as the current release takes them and, if an older one refuses, again without what it lacks. */
export class GmsWrites {
  readonly #http: GmsHttp;
  readonly #features: GmsFeatures;
  readonly #isStored: (proposal: Proposal) => Promise<boolean>;

  constructor(http: GmsHttp, features: GmsFeatures, isStored: (proposal: Proposal) => Promise<boolean>) {
    this.#http = http;
    this.#features = features;
    this.#isStored = isStored;
  }

  async propose(proposals: readonly Proposal[]): Promise<void> {
    try {
      await this.#send(proposals);
    } catch (error) {
      const plainer = error instanceof GmsError ? this.#plainer(proposals, error.said) : undefined;
      if (!plainer) throw error;
      if (plainer.length > 0) await this.#send(plainer);
      return;
    }
    // Before v1.0, a run's input that names a model is skipped without a word.
    const input = proposals.find(({ aspectName }) => aspectName === RUN_INPUT);
    if (!input || this.#features.has('modelInputs')) return;
    if (!this.#features.note('modelInputs', await this.#isStored(input))) await this.#send([withoutModels(input)]);
  }

  #plainer(proposals: readonly Proposal[], said: string): Proposal[] | undefined {
    const has = (aspect: string): boolean => proposals.some(({ aspectName }) => aspectName === aspect);
    if (has('incidentInfo') && said.includes('unrecognized field')) {
      this.#features.note('incidentDetails', false);
      return proposals.map((each) => (each.aspectName === 'incidentInfo' ? withoutDetails(each) : each));
    }
    if (has(RUN_INPUT) && said.includes('is not a valid destination')) {
      this.#features.note('modelInputs', false);
      return proposals.map((each) => (each.aspectName === RUN_INPUT ? withoutModels(each) : each));
    }
    if (said.includes('Unknown aspect structuredPropertySettings')) {
      this.#features.note('propertySettings', false);
      return proposals.filter(({ aspectName }) => aspectName !== 'structuredPropertySettings');
    }
    return undefined;
  }

  async #send(proposals: readonly Proposal[]): Promise<void> {
    await this.#http.send('/aspects?action=ingestProposalBatch', { proposals, async: 'false' });
  }
}

function withoutDetails(incident: Proposal): Proposal {
  return edited(incident, ({ status, ...info }) => ({
    ...info,
    assignees: undefined,
    startedAt: undefined,
    status: { ...(isRecord(status) && status), stage: undefined },
  }));
}

function withoutModels(input: Proposal): Proposal {
  return edited(input, ({ inputs }) => ({
    inputs: [inputs].flat().filter((urn) => typeof urn === 'string' && !urn.startsWith('urn:li:mlModel:')),
  }));
}

function edited(proposal: Proposal, edit: (value: Record<string, unknown>) => object): Proposal {
  const value = parseJson(proposal.aspect.value);
  return isRecord(value) ? { ...proposal, aspect: proposalBody(edit(value), proposal.aspect.contentType) } : proposal;
}
