import { useLayoutEffect, useState } from 'preact/hooks';
import { type Parameters, queryOf } from '../../../reports/page-addresses.ts';

export interface ViewProps {
  query: URLSearchParams;
}

/** Where the reader was on leaving an entry of the history. */
export interface Departure {
  top: number;
  /** The address that they went to. */
  link: string;
}

/** `replace` is for what the Back button should pass over, such as each letter of a search. */
export function navigate(address: string, how: 'push' | 'replace' = 'push'): void {
  if (address === location.search) return;
  if (how === 'push') history.replaceState({ top: scrollY, link: address } satisfies Departure, '');
  history[`${how}State`](null, '', address);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The present address with some parameters changed. */
export function amended(changes: Parameters): string {
  const query = new URLSearchParams(location.search);
  return queryOf({ ...Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)])), ...changes });
}

/** The page has no fragments. A `#` is that of a column, in a name that someone pasted into the address. */
function wholeQuery(): string {
  if (location.hash && location.search)
    history.replaceState(history.state, '', `${location.search}%23${location.hash.slice(1)}`);
  return location.search;
}

/** The address's query. Plain links within the page change it without a load. */
export function useQuery(): URLSearchParams {
  const [search, setSearch] = useState(wholeQuery);
  useLayoutEffect(() => {
    const onMove = (): void => setSearch(wholeQuery());
    const onClick = (event: MouseEvent): void => {
      const address = (event.target as Element).closest('a')?.getAttribute('href');
      if (!address?.startsWith('?') || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      navigate(address);
    };
    addEventListener('popstate', onMove);
    addEventListener('click', onClick);
    return () => {
      removeEventListener('popstate', onMove);
      removeEventListener('click', onClick);
    };
  }, []);
  return new URLSearchParams(search);
}

/** The parameters that go on to the API, which refuses those that it does not know. */
export function picked(query: URLSearchParams, names: readonly string[]): Record<string, string[]> {
  return Object.fromEntries(names.map((name) => [name, query.getAll(name)]));
}

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title} · regate`;
  }, [title]);
}
