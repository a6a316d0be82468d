export function unfold(element: Element | null): void {
  const fold = element?.closest('details');
  if (fold) fold.open = true;
}

/** Scrolls as little as it takes. Of something taller than the window, the top is what is shown. */
export function reveal(element: Element | null): void {
  if (!element) return;
  const isTall = element.getBoundingClientRect().height > 0.85 * innerHeight;
  element.scrollIntoView({ block: isTall ? 'start' : 'nearest' });
}
