import { randomUUID } from 'node:crypto';
import { isMlflowLookup, parseLookup } from '../core/facts/lookups.ts';
import type { MlflowFacts } from '../core/facts/mlflow-facts.ts';
import { parseRegistryKey } from '../core/facts/registry.ts';
import { chunks } from '../core/support/collections.ts';
import type { ChangeOrigin } from './changes.ts';
import { toPairs } from './encoding.ts';
import type { State } from './state.ts';

export type Answer = readonly [urn: string, facts: MlflowFacts];

/** The record that a poll left of a registered model, and the one that the next leaves. */
export interface RecordChange {
  name: string;
  from: string;
  to: string;
}

const MINUTE = 60_000;
const SLOTS = ['mlflowModel', 'mlflowVersion', 'mlflowArtifact', 'mlflowRun', 'mlflowFailure'] as const;

/**
 * MLflow's facts in the mirror.
 *
 * `mlflow:models` holds a record of each registered model as the last poll saw it, and `mlflow:lookups:<name>` the
 * loaded lookups that follow it. `mlflow:due` has the runs and signatures by when to ask again, and `mlflow:failed`
 * the lookups that met an outage.
 */
export class MlflowStore {
  readonly #state: State;
  /** `off` where MLflow is not read. */
  readonly #address: string;

  constructor(state: State, address = 'off') {
    this.#state = state;
    this.#address = address;
  }

  async load(answers: readonly Answer[]): Promise<void> {
    await this.#store('load', answers, { address: this.#address, token: JSON.stringify({ loaded: randomUUID() }) });
  }

  async refresh(
    answers: readonly Answer[],
    origin: ChangeOrigin,
    model?: RecordChange,
  ): Promise<'stored' | 'overtaken'> {
    return this.#store('refresh', answers, { model, origin: JSON.stringify(origin) });
  }

  /** Their readers are gated again, and load them anew. */
  async forgetFailed(): Promise<void> {
    const [urns] = await this.#state.run<[string[]]>([['SMEMBERS', this.#key('failed')]]);
    await this.#forget(urns);
  }

  /** Drops all that came from another server, or from none, if the settings have changed. */
  async adoptAddress(): Promise<void> {
    const state = this.#state;
    const { mlflow } = await state.fields('meta', ['mlflow']);
    if (mlflow === this.#address) return;
    // First, so that a load by a process with the old settings shows.
    await state.run([['HSET', state.key('meta'), 'mlflow', `to ${this.#address}`]]);
    for await (const urns of state.names('entity')) await this.#forget(urns.filter(isMlflowLookup));
    await state.run([['HSET', state.key('meta'), 'mlflow', this.#address]]);
  }

  async records(): Promise<Map<string, string>> {
    const [fields] = await this.#state.run<[string[]]>([['HGETALL', this.#key('models')]]);
    return new Map(toPairs(fields));
  }

  async lookupsOf(name: string): Promise<string[]> {
    const [urns] = await this.#state.run<[string[]]>([['SMEMBERS', this.#key('lookups', name)]]);
    return urns;
  }

  async dueLookups(most: number): Promise<string[]> {
    const [urns] = await this.#state.run<[string[]]>([
      ['ZRANGEBYSCORE', this.#key('due'), '-inf', Date.now(), 'LIMIT', 0, most],
    ]);
    return urns;
  }

  /** When the last poll that went through began, and when someone last asked for one. */
  async pollTimes(): Promise<{ isRead: boolean; polledAt: number; wantedAt: number }> {
    const {
      mlflow = 'off',
      mlflowPolledAt = 0,
      mlflowWantedAt = 0,
    } = await this.#state.fields('meta', ['mlflow', 'mlflowPolledAt', 'mlflowWantedAt']);
    return { isRead: mlflow !== 'off', polledAt: Number(mlflowPolledAt), wantedAt: Number(mlflowWantedAt) };
  }

  async notePolled(at: number): Promise<void> {
    await this.#state.run([['HSET', this.#state.key('meta'), 'mlflowPolledAt', at]]);
  }

  async askForPoll(): Promise<void> {
    await this.#state.run([
      ['HSET', this.#state.key('meta'), 'mlflowWantedAt', Date.now()],
      ['PUBLISH', this.#state.key('wake'), 'mlflow'],
    ]);
  }

  async #forget(urns: readonly string[]): Promise<void> {
    for (const some of chunks(urns, 500))
      await this.#store(
        'forget',
        some.map((urn) => [urn, {}]),
      );
  }

  async #store(mode: string, answers: readonly Answer[], more: object = {}): Promise<'stored' | 'overtaken'> {
    const now = Date.now();
    const lookups = answers.map(([urn, facts]) => ({
      urn,
      updates: SLOTS.map((slot) => ({ slot, fact: JSON.stringify(facts[slot]) })),
      isOutage: facts.mlflowFailure?.isOutage,
      ...(this.#address !== 'off' && followingOf(urn, facts, now)),
    }));
    return (await this.#state.script('store-mlflow', { mode, lookups, now: `${now}`, ...more })) as
      'stored' | 'overtaken';
  }

  #key(...parts: string[]): string {
    return this.#state.key('mlflow', ...parts);
  }
}

/** Nothing tells of a tag that is added to a run, or of a signature that is replaced, so those are asked for again. */
function followingOf(urn: string, facts: MlflowFacts, now: number): { name?: string; refreshAt?: string } {
  const { kind, key = '' } = parseLookup(urn) ?? {};
  if (kind === 'mlflow-model') return { name: key };
  if (kind === 'mlflow-version') return { name: parseRegistryKey(key).name };
  const seldomChanges = facts.mlflowArtifact && !facts.mlflowArtifact.unreadable;
  return { refreshAt: `${now + (seldomChanges ? 360 : 10) * MINUTE}` };
}
