import {
  type AspectRecord,
  PII,
  column,
  columnTagged,
  dataset,
  lineage,
  model,
  table,
} from '../../dev/harness/estate.ts';
import { runHere } from './cli-here.ts';
import { NOW, asProposals, churn, mart, raw, scratchFile } from './gate.ts';

export const SCRIPT_NAME = '</script><script>alert`1`</script><!--<img src=x onerror=alert`2`>';

/** `churn` reads two PII columns, one named like a script tag, and 30 tables more feed its mart. */
export function markedUp() {
  const others = Array.from({ length: 30 }, (_, i) => dataset(`other_${i}`));
  const ghost = dataset('ghost');
  return [
    ...table(raw, [SCRIPT_NAME, 'amount'], NOW),
    ...table(mart, ['spend', 'contact', 'age'], NOW),
    ...others.flatMap((urn) => table(urn, ['phone'], NOW)),
    columnTagged(raw, SCRIPT_NAME, PII),
    columnTagged(others[0]!, 'phone', PII),
    lineage(mart, [raw, ghost, ...others], {
      spend: [column(raw, SCRIPT_NAME)],
      contact: [column(others[0]!, 'phone')],
      age: [column(ghost, 'age')],
    }),
    ...model(churn, [mart]),
  ];
}

export function checkAsHtml(records: AspectRecord[], args = ['churn'], variables: Record<string, string> = {}) {
  const file = scratchFile('catalog.json', JSON.stringify(asProposals(records)));
  const now = new Date(NOW).toISOString();
  return runHere(['check', '--from', file, '--now', now, '--format', 'html', ...args], variables);
}
