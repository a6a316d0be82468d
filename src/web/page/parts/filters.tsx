import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../../../core/support/text.ts';
import type { Parameters } from '../../../reports/page-addresses.ts';
import type { Facets } from '../../../server/api/fleet-facets.ts';
import { type ViewProps, amended, navigate } from '../state/router.ts';
import { figure } from './words.tsx';

const TYPING_PAUSE_MS = 200;

/** Another filter means another list, which starts at its first page. */
export function filtered(changes: Parameters): string {
  return amended({ ...changes, after: null, offset: null });
}

export function FilterBar({
  query,
  names,
  children,
}: ViewProps & { names: readonly string[]; children: ComponentChildren }): JSX.Element {
  const bar = useRef<HTMLDivElement>(null);
  return (
    <div class="filter-bar" role="search" ref={bar}>
      {children}
      {names.some((name) => query.has(name)) && (
        <a
          href={filtered(Object.fromEntries(names.map((name) => [name, null])))}
          // The link goes when it is used, and would take the focus with it.
          onClick={() => bar.current?.querySelector('input')?.focus()}
        >
          Clear the filters
        </a>
      )}
    </div>
  );
}

export function SearchBox({ query, label, name = 'q' }: ViewProps & { label: string; name?: string }): JSX.Element {
  const q = query.get(name) ?? '';
  const [typed, setTyped] = useState(q);
  const pause = useRef<ReturnType<typeof setTimeout>>(undefined);
  useLayoutEffect(() => setTyped(q), [q]);
  useEffect(() => () => clearTimeout(pause.current), []);
  const onInput = (text: string): void => {
    setTyped(text);
    clearTimeout(pause.current);
    pause.current = setTimeout(
      () => navigate(filtered({ [name]: text }), q === '' ? 'push' : 'replace'),
      TYPING_PAUSE_MS,
    );
  };
  return (
    <input
      type="search"
      class="field"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={typed}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  );
}

interface ChoiceProps extends ViewProps {
  name: string;
  options?: readonly { value: string; name: string; models?: number }[];
}

export function Choice({ query, name, options = [] }: ChoiceProps): JSX.Element {
  // An address may hold several values, or one that nothing has any more, and the control must still say so.
  const chosen = query.getAll(name).join(' or ');
  const isListed = chosen === '' || options.some(({ value }) => value === chosen);
  return (
    <select
      class={chosen ? 'field is-set' : 'field'}
      aria-label={`Filter by ${name}`}
      value={chosen}
      onChange={({ currentTarget }) => navigate(filtered({ [name]: currentTarget.value }))}
    >
      <option value="">Any {name}</option>
      {!isListed && <option value={chosen}>{printable(chosen)}</option>}
      {options.map(({ value, name: label, models }) => (
        <option key={value} value={value}>
          {printable(label)}
          {models !== undefined && ` (${figure(models)})`}
        </option>
      ))}
    </select>
  );
}

export function Toggle({
  query,
  name,
  value,
  children,
}: ViewProps & { name: string; value: string; children: string }): JSX.Element {
  const isOn = query.get(name) === value;
  return (
    <label class="toggle">
      <input type="checkbox" checked={isOn} onChange={() => navigate(filtered({ [name]: isOn ? null : value }))} />
      {children}
    </label>
  );
}

export const MODEL_FILTERS = ['q', 'verdict', 'rule', 'owner', 'domain'];

export function ModelFilters({ query, facets }: ViewProps & { facets?: Facets }): JSX.Element {
  return (
    <>
      <SearchBox query={query} label="Search models" />
      {(['rule', 'owner', 'domain'] as const).map((name) => (
        <Choice key={name} query={query} name={name} options={facets?.[name]} />
      ))}
    </>
  );
}
