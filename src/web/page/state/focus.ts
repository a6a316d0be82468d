import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { unfold } from '../../report/parts/reveal.ts';
import type { Departure } from './router.ts';

type Content = RefObject<HTMLElement | null>;

/** For this long after Back, the view may still be loading. */
const MAX_RETURN_MS = 10_000;

/** A new view starts at its top. One that the reader comes back to is as they left it, once it has loaded. */
export function useArrival(content: Content, place: string): void {
  const lastPlace = useRef(place);
  useLayoutEffect(() => {
    const main = content.current;
    if (lastPlace.current === place || !main) return undefined;
    lastPlace.current = place;
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
    const departure = history.state as Departure | null;
    return departure ? returnTo(main, departure) : undefined;
  }, [place]);
}

/** Returns what gives up. */
function returnTo(main: HTMLElement, { top, link }: Departure): () => void {
  const waiting = new AbortController();
  const giveUp = (): void => waiting.abort();
  const observer = new MutationObserver(() => {
    const used = [...main.querySelectorAll('a')].find((each) => each.getAttribute('href') === link);
    unfold(used ?? null);
    used?.focus({ preventScroll: true });
    scrollTo(0, top);
    if (used) giveUp();
  });
  observer.observe(main, { childList: true, subtree: true });
  const timer = setTimeout(giveUp, MAX_RETURN_MS);
  waiting.signal.addEventListener('abort', () => (observer.disconnect(), clearTimeout(timer)));
  for (const type of ['keydown', 'pointerdown', 'wheel']) addEventListener(type, giveUp, waiting);
  return giveUp;
}

/**
 * A change in the catalog can move or remove what has the focus. It then goes to what has the same `data-place` now,
 * or to the nearest thing around it that is still there.
 */
export function useKeptFocus(content: Content): void {
  useLayoutEffect(() => {
    const main = content.current as HTMLElement;
    let holders: HTMLElement[] = [];
    const note = ({ target }: Event): void => {
      holders = [];
      for (let at = target as HTMLElement | null; at && main.contains(at); at = at.parentElement) holders.push(at);
    };
    const successorOf = (element: HTMLElement): HTMLElement | undefined => {
      if (element.isConnected) return element;
      const { place } = element.dataset;
      return place
        ? [...main.querySelectorAll<HTMLElement>('[data-place]')].find((each) => each.dataset['place'] === place)
        : undefined;
    };
    const observer = new MutationObserver(() => {
      for (const element of holders) {
        if (document.activeElement !== document.body) return;
        const successor = successorOf(element);
        if (successor?.dataset['place']) unfold(successor);
        successor?.focus({ preventScroll: element.isConnected });
      }
    });
    observer.observe(main, { childList: true, subtree: true });
    const listening = new AbortController();
    addEventListener('focusin', note, listening);
    addEventListener('pointerdown', () => (holders = []), listening);
    return () => (observer.disconnect(), listening.abort());
  }, []);
}
