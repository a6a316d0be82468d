import { type ComponentChildren, type JSX, createContext, h } from 'preact';
import { useContext } from 'preact/hooks';

/** The level of a model's own heading: 1, unless a document holds several models. */
export const TopLevel = createContext(1);

export function Heading({ depth, children }: { depth: 0 | 1; children: ComponentChildren }): JSX.Element {
  return h(`h${useContext(TopLevel) + depth}`, { class: depth === 0 ? 'model-name' : 'model-heading' }, children);
}
