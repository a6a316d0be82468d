import type { ComponentChildren, JSX } from 'preact';
import { type ViewProps, amended } from '../state/router.ts';
import { counted, figure } from './words.tsx';

export const PAGE_SIZE = 50;

export interface Paging {
  summary: string;
  /** The addresses of other pages, by the words for them. */
  pages: Record<string, string | false | null>;
}

interface ListingProps extends Paging {
  name: string;
  /** Their cells' classes, by heading. */
  columns: Record<string, string>;
  children: ComponentChildren;
}

export function Listing({ name, columns, children, ...paging }: ListingProps): JSX.Element {
  return (
    <section class="listing card" aria-label={name} tabIndex={-1}>
      <table>
        <thead>
          <tr>
            {Object.entries(columns).map(([heading, classes]) => (
              <th key={heading} scope="col" class={classes}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
      <Pager {...paging} />
    </section>
  );
}

/** The foot of a section that can take the focus, which goes there since the link may be gone on the next page. */
export function Pager({ summary, pages }: Paging): JSX.Element {
  const toTop = ({ target }: Event): void => {
    (target as Element).closest('section')?.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return (
    <footer class="pager">
      <span class="muted" role="status">
        {summary}
      </span>
      {Object.entries(pages).map(
        ([words, address]) =>
          address && (
            <a key={words} class="button" href={address} onClick={toTop}>
              {words}
            </a>
          ),
      )}
    </footer>
  );
}

export function offsetIn(query: URLSearchParams): number {
  return Math.max(Number.parseInt(query.get('offset') ?? '') || 0, 0);
}

export function pagingByOffset({ query }: ViewProps, total: number, noun: string): Paging {
  const offset = offsetIn(query);
  const end = Math.min(offset + PAGE_SIZE, total);
  const range = offset >= total ? 'None left on this page of ' : `${figure(offset + 1)}–${figure(end)} of `;
  return {
    summary: `${offset > 0 || end < total ? range : ''}${counted(total, noun)}`,
    pages: {
      Previous: offset > 0 && amended({ offset: Math.max(Math.min(offset, total) - PAGE_SIZE, 0) || null }),
      Next: end < total && amended({ offset: end }),
    },
  };
}

/** A count, with a bar for its share of `most`. The `held` of them are drawn in the tone around it. */
export function Reach({ count, held, most }: { count: number; held: number; most: number }): JSX.Element {
  const width = (part: number): string => `${(100 * part) / most}%`;
  return (
    <span class="reach">
      <b>{figure(count)}</b>
      <svg aria-hidden="true">
        <rect class="reach-all" width={width(count)} height="100%" rx={2} />
        <rect class="reach-held" width={width(held)} height="100%" rx={2} />
      </svg>
    </span>
  );
}
