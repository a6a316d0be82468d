import { encodeUrn } from '../core/urn/urn.ts';

// A view is named in the query, so that every address is relative to one document, under whatever path a proxy gives it.

export type View = 'fleet' | 'causes' | 'cause' | 'coverage' | 'gap' | 'model' | 'matrix' | 'exceptions';

export type Parameters = Record<string, string | number | readonly string[] | null | undefined>;

/** With its question mark. What is empty is left out. */
export function queryOf(parameters: Parameters): string {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values ?? []].flat().flatMap((value) => (value === '' ? [] : `${encodeUrn(name)}=${encodeUrn(`${value}`)}`)),
  );
  return `?${pairs.join('&')}`;
}

export function addressOf(view: View, parameters: Parameters = {}): string {
  return queryOf({ view, ...parameters });
}

export function pageLink(pageUrl: string, view: View, parameters?: Parameters): string {
  return `${pageUrl.replace(/\/+$/, '')}/${addressOf(view, parameters)}`;
}

/** A gap's link leaves out the optional gaps at its subject, as its alert does. */
export function causeLink(
  pageUrl: string,
  { trail: { rule, subject }, severity }: { trail: { rule: string; subject: string }; severity?: string },
): string {
  return severity
    ? pageLink(pageUrl, 'cause', { rule, subject })
    : pageLink(pageUrl, 'gap', { subject, only: 'required' });
}
