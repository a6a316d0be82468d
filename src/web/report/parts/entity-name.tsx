import type { JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { uiLink } from '../../../core/urn/ui-link.ts';
import { shortName } from '../../../core/urn/urn.ts';

/** An entity's page in DataHub. The address may come from another machine, so its scheme is checked here too. */
export function dataHubLink(uiUrl: string | null | undefined, urn: string): string | undefined {
  return uiUrl && /^https?:\/\//i.test(uiUrl) ? uiLink(uiUrl, urn) : undefined;
}

/** A long name then breaks between its parts. */
export function breakable(name: string): (string | JSX.Element)[] {
  return name.split(/(?<=\.)|(?=#)/).flatMap((part, i) => (i === 0 ? [part] : [<wbr key={i} />, part]));
}

/** A name from the catalog, isolated so that its script cannot reorder the text around it. */
export function EntityName({ urn, uiUrl }: { urn: string; uiUrl?: string | null }): JSX.Element {
  const name = <bdi dir="ltr">{breakable(printable(shortName(urn)))}</bdi>;
  const href = dataHubLink(uiUrl, urn);
  return href ? (
    <a class="entity" href={href} target="_blank" rel="noreferrer">
      {name}
    </a>
  ) : (
    <span class="entity">{name}</span>
  );
}
