import type { JSX } from 'preact';
import { listSome, printable } from '../../../core/support/text.ts';
import { formatInstant } from '../../../core/support/time.ts';
import { shortName } from '../../../core/urn/urn.ts';
import { addressOf } from '../../../reports/page-addresses.ts';
import { breakable, dataHubLink } from '../../report/parts/entity-name.tsx';
import { useSession } from '../state/session.ts';

const AGES = [
  [86_400_000, 'd'],
  [3_600_000, 'h'],
  [60_000, 'min'],
] as const;

export function figure(count: number): string {
  return count.toLocaleString('en');
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function nameFor(urn: string): string {
  return printable(shortName(urn));
}

/** The platform recedes and the column stands out. A long name breaks between its parts. */
export function Name({ urn }: { urn: string }): JSX.Element {
  const [, platform, rest = '', column] = /^([\w-]+:)?([^#]*)(#.*)?$/s.exec(nameFor(urn)) ?? [];
  return (
    <bdi class="asset-name" dir="ltr">
      {platform && <span class="asset-platform">{platform}</span>}
      {breakable(rest)}
      <wbr />
      {column && <b>{column}</b>}
    </bdi>
  );
}

export function ModelLink({ urn, chosen }: { urn: string; chosen?: string }): JSX.Element {
  return (
    <a href={addressOf('model', { urn, chosen })}>
      <Name urn={urn} />
    </a>
  );
}

export function DataHubLink({ urn }: { urn: string }): JSX.Element | null {
  const href = dataHubLink(useSession().live.status?.uiUrl, urn);
  if (!href) return null;
  return (
    <a class="button" href={href} target="_blank" rel="noreferrer">
      Open in DataHub <span aria-hidden="true">↗</span>
    </a>
  );
}

export function Names({ names, none = '—' }: { names: readonly string[]; none?: string }): JSX.Element {
  return names.length === 0 ? <span class="muted">{none}</span> : <>{printable(listSome(names, 2))}</>;
}

export function Ago({ time }: { time: string }): JSX.Element {
  const age = Date.now() - Date.parse(time);
  const [size, unit] = AGES.find(([each]) => age >= each) ?? [];
  return (
    <time dateTime={time} title={formatInstant(Date.parse(time))}>
      {size ? `${Math.floor(age / size)} ${unit} ago` : 'just now'}
    </time>
  );
}

export function GapLink({ kind, subject }: { kind: string; subject: string | null }): JSX.Element {
  return (
    <a href={addressOf('gap', { kind, subject })}>
      <b>{kind}</b>{' '}
      {subject === null ? (
        'on the model itself'
      ) : (
        <>
          at <Name urn={subject} />
        </>
      )}
    </a>
  );
}
