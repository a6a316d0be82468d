import { toV1Path } from '../urn/field-path.ts';
import { isDbt } from '../urn/urn.ts';
import type { Column } from './columns.ts';

const OF_SNAPSHOTS = /^dbt_(scd_id|updated_at|valid_from|valid_to|is_deleted)$/i;
/** Only times, flags and ids of loads. Others with these prefixes, such as `_airbyte_data`, hold a source's values. */
const OF_LOADERS =
  /^_(fivetran_(synced|deleted|active|start|end)|airbyte_(extracted_at|emitted_at|raw_id|generation_id)|sdc_(batched|received|extracted|deleted)_at|dlt_load_id)$/i;

/** Whether the tool that writes a table fills the column itself, so that there is no lineage to record. */
export function isBookkeeping({ name, table }: Column): boolean {
  const path = toV1Path(name);
  if (!OF_SNAPSHOTS.test(path)) return OF_LOADERS.test(path);
  return table.members.some(
    ({ urn, facts }) =>
      isDbt(urn) && (facts.subTypes?.includes('snapshot') || facts.datasetProperties?.dbtNodeType === 'snapshot'),
  );
}
