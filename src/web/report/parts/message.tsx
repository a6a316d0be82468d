import type { JSX } from 'preact';
import type { Finding, Gap } from '../../../core/gate/report.ts';
import { groupBy } from '../../../core/support/collections.ts';
import { printable } from '../../../core/support/text.ts';
import { isDataset, platformOf, shortName, tableOrSelf } from '../../../core/urn/urn.ts';
import { breakable } from './entity-name.tsx';

const LONG_NAME = 32;

/** A finding's or gap's message, with the names in it set apart and long ones cut to their platform and last part. */
export function Message({ remark }: { remark: Finding | Gap }): JSX.Element {
  const urns = [remark.subject, ...('path' in remark ? [...remark.path, ...(remark.labelPath ?? [])] : [])];
  const tables = [...new Set(urns.map(tableOrSelf))].filter(isDataset);
  const briefs = new Map<string, string>();
  for (const [brief, alike] of groupBy(tables, briefName)) {
    for (const urn of alike) briefs.set(shortName(urn), alike.length === 1 ? brief : shortName(urn));
  }
  const names = [...new Set([...urns, ...tables].map(shortName))]
    .filter((name) => name !== '' && remark.message.includes(name))
    .sort((a, b) => b.length - a.length);

  const parts: (string | JSX.Element)[] = [];
  let start = 0;
  for (let at = 0; at < remark.message.length; at++) {
    const name = names.find((each) => isWholeAt(remark.message, at, each));
    if (name === undefined) continue;
    const [table = name, brief = name] =
      [...briefs].find(([full]) => name === full || name.startsWith(`${full}#`)) ?? [];
    parts.push(
      printable(remark.message.slice(start, at)),
      <bdi class="name" dir="ltr" title={brief === table ? undefined : printable(name)}>
        {breakable(printable(brief + name.slice(table.length)))}
      </bdi>,
    );
    start = at + name.length;
    at = start - 1;
  }
  return <>{[...parts, printable(remark.message.slice(start))]}</>;
}

/** `shortName`, with a long name of a table cut to its platform and last part. */
export function briefName(urn: string): string {
  const table = tableOrSelf(urn);
  const name = shortName(table);
  if (table !== urn) return briefName(table) + shortName(urn).slice(name.length);
  const cut = Math.max(name.lastIndexOf('.'), name.lastIndexOf('/'));
  // A last part of a few letters is a file's format, or a version.
  return isDataset(table) && name.length > LONG_NAME && cut > 0 && !/^[./](.{0,4}|parquet|jsonl)$/.test(name.slice(cut))
    ? `${platformOf(table)}:…${name.slice(cut + 1)}`
    : name;
}

/** And not the start of a longer name. */
function isWholeAt(text: string, at: number, name: string): boolean {
  return text.startsWith(name, at) && !/^[./-]?[\p{L}\p{N}_]/u.test(text.slice(at + name.length, at + name.length + 2));
}
