import { foldPath } from '../urn/field-path.ts';
import { namesDataset, parseReference } from '../urn/reference.ts';
import { shortName, splitColumnUrn } from '../urn/urn.ts';

/** Whether what someone typed, such as `postgres:crm.customers#postcode`, means the subject of a finding or gap. */
export function namesSubject(written: string, subject: string): boolean {
  if ([subject, shortName(subject)].includes(written.trim())) return true;
  const reference = parseReference(written);
  const { dataset, column } = splitColumnUrn(subject);
  return (
    reference !== undefined &&
    foldPath(reference.column ?? '') === foldPath(column ?? '') &&
    namesDataset(reference, dataset)
  );
}
