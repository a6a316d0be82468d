import { z } from 'zod';
import { nonEmpty, sortedUnique } from '../support/collections.ts';
import { isDbt, nameOf, parseColumnUrn, splitColumnUrn } from '../urn/urn.ts';
import { customProperties, epochTime, optional, stampTime, strings, symbol, text } from './aspect-shapes.ts';
import { isParentInTest } from './dbt-tests.ts';
import { INCIDENT_TYPE } from './own-writes.ts';

const MAX_TITLE = 120;

const checkedField = optional(z.object({ field: optional(z.object({ path: text })) }));

const assertionDetails = optional(
  z.object({
    dataset: text,
    entity: text,
    type: text,
    nativeType: text,
    nativeParameters: customProperties,
    fields: strings,
    field: text,
    fieldValuesAssertion: checkedField,
    fieldMetricAssertion: checkedField,
  }),
);

function titleOf(...candidates: (string | undefined)[]): string | undefined {
  const title = candidates
    .find((each) => each?.trim())
    ?.trim()
    .replace(/\s+/g, ' ');
  return title && title.length > MAX_TITLE ? `${Array.from(title).slice(0, MAX_TITLE).join('')}…` : title;
}

export const qualityFacts = {
  assertionInfo: z
    .object({
      type: symbol,
      description: text,
      customProperties,
      datasetAssertion: assertionDetails,
      freshnessAssertion: assertionDetails,
      volumeAssertion: assertionDetails,
      sqlAssertion: assertionDetails,
      fieldAssertion: assertionDetails,
      schemaAssertion: assertionDetails,
      customAssertion: assertionDetails,
    })
    .transform(({ type, description, customProperties: properties, ...kinds }) => {
      const details = Object.values(kinds).find((each) => each?.dataset ?? each?.entity);
      const target = details && splitColumnUrn(details.dataset ?? details.entity ?? '');
      const columns = [
        target?.column,
        ...[...(details?.fields ?? []), details?.field ?? ''].map((urn) => parseColumnUrn(urn)?.column),
        (details?.fieldValuesAssertion ?? details?.fieldMetricAssertion)?.field?.path,
      ];
      const isFromDbt = properties['dbt_unique_id'] !== undefined || isDbt(target?.dataset ?? '');
      const isParent =
        isFromDbt &&
        isParentInTest({
          name: details?.nativeType,
          parameters: details?.nativeParameters ?? {},
          node: properties['dbt_test_upstream_unique_id'] ?? nameOf(target?.dataset ?? ''),
        });
      return {
        target: isParent ? undefined : target?.dataset,
        isFromDbt: isFromDbt || undefined,
        columns: nonEmpty(sortedUnique(columns.filter((column) => column !== undefined))),
        title: titleOf(details?.nativeType, description, kinds.customAssertion?.type),
        // dbt's source freshness arrives as a CUSTOM assertion named "dbt Freshness".
        checksFreshness: type === 'FRESHNESS' || /freshness/i.test(kinds.customAssertion?.type ?? ''),
      };
    }),

  incidentInfo: z
    .object({
      title: text,
      customType: text,
      entities: strings,
      priority: optional(z.number()),
      status: optional(z.object({ state: symbol })),
      startedAt: epochTime,
      created: stampTime,
    })
    .transform(({ title, customType, entities, priority, status, startedAt, created }) =>
      status?.state === 'RESOLVED' || customType === INCIDENT_TYPE
        ? undefined
        : { entities, priority, title: titleOf(title), startedAt: startedAt ?? created },
    ),
};
