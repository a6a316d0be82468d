import type { MlflowFacts, RegisteredModelFact } from '../core/facts/mlflow-facts.ts';
import { modelLookup, versionLookup } from '../core/facts/registry.ts';
import { sortedUnique } from '../core/support/collections.ts';
import { groupUrn } from '../core/urn/urn.ts';
import type { Mlflow } from '../mlflow/client.ts';
import { aliasesAt, modelFact } from '../mlflow/facts.ts';
import { MlflowError } from '../mlflow/http.ts';
import { MlflowLookups } from '../mlflow/lookups.ts';
import type { ChangeOrigin } from '../store/changes.ts';
import { type Answer, MlflowStore } from '../store/mlflow-store.ts';
import type { State } from '../store/state.ts';
import { readEntities } from '../store/stored-entities.ts';

/** So that a poll costs the same however many versions are watched. */
const MAX_REFRESHED_A_POLL = 20;

/** MLflow moves `updatedAt` when a version is registered or deleted, and not when an alias moves. */
interface ModelRecord {
  updatedAt?: number;
  model?: RegisteredModelFact;
}

/** Brings the mirror level with MLflow. A failure leaves every fact as it was. */
export async function pollMlflow(state: State, mlflow: Mlflow): Promise<void> {
  const startedAt = Date.now();
  const store = new MlflowStore(state, mlflow.address);
  const records = await store.records();
  if (records.size > 0) {
    const registered = new Map((await mlflow.registeredModels()).map((model) => [model.name, model]));
    await store.forgetFailed();
    for (const [name, from] of records) {
      const found = registered.get(name);
      const record: ModelRecord = { updatedAt: found?.last_updated_timestamp, model: found && modelFact(found) };
      const to = JSON.stringify(record);
      if (to === from) continue;
      const moved = await movedAliases(state, name, JSON.parse(from) as ModelRecord, record);
      const answers = moved ?? (await askAgain(mlflow, await store.lookupsOf(name)));
      await store.refresh(answers, originOf(groupUrn('mlflow', name), moved ? 'aliases' : 'versions'), {
        name,
        from,
        to,
      });
    }
    await refreshRunsAndSignatures(state, store, mlflow);
  }
  await store.notePolled(startedAt);
}

/** Where only aliases differ, the facts that change. This takes no request, and touches no other version. */
async function movedAliases(
  state: State,
  name: string,
  before: ModelRecord,
  { updatedAt, model }: ModelRecord,
): Promise<Answer[] | undefined> {
  if (!before.model || !model || updatedAt === undefined || before.updatedAt !== updatedAt) return undefined;
  const numbers = sortedUnique([...before.model.aliases, ...model.aliases].map(([, version]) => version));
  const stored = await storedFacts(
    state,
    numbers.map((version) => versionLookup({ name, version })),
  );
  const versions = numbers.flatMap((version): Answer[] => {
    const urn = versionLookup({ name, version });
    const fact = stored.get(urn)?.mlflowVersion;
    return fact ? [[urn, { mlflowVersion: { ...fact, aliases: aliasesAt(model, version) } }]] : [];
  });
  return [[modelLookup(name), { mlflowModel: model }], ...versions];
}

async function refreshRunsAndSignatures(state: State, store: MlflowStore, mlflow: Mlflow): Promise<void> {
  const due = await store.dueLookups(MAX_REFRESHED_A_POLL);
  if (due.length === 0) return;
  const stored = await storedFacts(state, due);
  const fresh = new Map(await askAgain(mlflow, [...stored.keys()]));
  const answers = due.map((urn): Answer => {
    const [before = {}, after = {}] = [stored.get(urn), fresh.get(urn)];
    // The artifact store can be down by itself, and a signature that was read is not lost by that.
    return [urn, after.mlflowArtifact?.unreadable && before.mlflowArtifact?.signature ? before : after];
  });
  await store.refresh(answers, originOf('urn:li:dataPlatform:mlflow', 'runs'));
}

async function askAgain(mlflow: Mlflow, urns: readonly string[]): Promise<Answer[]> {
  const lookups = new MlflowLookups(mlflow);
  const answers = await Promise.all(urns.map(async (urn): Promise<Answer> => [urn, await lookups.factsOf(urn)]));
  const outage = answers.find(([, { mlflowFailure }]) => mlflowFailure?.isOutage)?.[1].mlflowFailure;
  if (outage) throw new MlflowError(outage.reason, true);
  return answers;
}

async function storedFacts(state: State, urns: readonly string[]): Promise<Map<string, MlflowFacts>> {
  return new Map((await readEntities(state, urns)).map(({ entity }) => [entity.urn, entity.facts]));
}

function originOf(urn: string, aspect: string): ChangeOrigin {
  return { urn, aspect, time: new Date(Date.now()).toISOString(), topic: 'mlflow' };
}
