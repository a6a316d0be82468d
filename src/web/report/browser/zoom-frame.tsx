import { select } from 'd3-selection';
import { type D3ZoomEvent, type ZoomTransform, zoom, zoomTransform } from 'd3-zoom';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { type FrameProps, LEAST_LEGIBLE_SCALE } from '../graph/frame.tsx';
import type { Drawing } from '../graph/layout.ts';
import { fittedView, openingView, shiftAfterOpening, wholeView } from './views.ts';

const ZOOM_STEP = 1.3;
const PAN_STEP = 80;
const HEIGHTS = { least: 200, most: 560 };
const PANS: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

/** The wheel alone is left to the page. A pinch on a trackpad arrives as the wheel with Ctrl. */
function isForGraph(event: WheelEvent | MouseEvent | TouchEvent): boolean {
  if ('touches' in event) return true;
  return event.type === 'wheel' ? event.ctrlKey || event.metaKey : event.button === 0 && !event.ctrlKey;
}

/** The graph with pan and zoom, by pointer, buttons and keys. */
export function ZoomFrame({ drawing, label, children }: FrameProps): JSX.Element {
  const svg = useRef<SVGSVGElement>(null);
  const layer = useRef<SVGGElement>(null);
  const hasMoved = useRef(false);
  const behaviour = useMemo(
    () =>
      zoom<SVGSVGElement, unknown>()
        .scaleExtent([0.05, 3])
        .clickDistance(4)
        .filter(isForGraph)
        // d3 takes Ctrl for a pinch and multiplies by ten, which a mouse's notch would turn into a leap.
        .wheelDelta(
          ({ deltaY, deltaMode }: WheelEvent) => -Math.max(-0.3, Math.min(0.3, deltaY * (deltaMode ? 0.1 : 0.01))),
        )
        .on('zoom', ({ transform, sourceEvent }: D3ZoomEvent<SVGSVGElement, unknown>) => {
          layer.current?.setAttribute('transform', transform.toString());
          if (sourceEvent) hasMoved.current = true;
        }),
    [],
  );
  const element = (): SVGSVGElement => svg.current as SVGSVGElement;
  const moveTo = (transform: ZoomTransform): void => behaviour.transform(select(element()), transform);
  const byHand = (move: () => void): void => {
    hasMoved.current = true;
    move();
  };
  const fit = (): void => byHand(() => moveTo(fittedView(drawing, element())));
  const scaleBy = (factor: number): void => byHand(() => behaviour.scaleBy(select(element()), factor));
  const panBy = (x: number, y: number): void => {
    const { k } = zoomTransform(element());
    byHand(() => behaviour.translateBy(select(element()), x / k, y / k));
  };

  useLayoutEffect(() => {
    const selection = select(element()).call(behaviour).on('dblclick.zoom', null);
    return () => void selection.on('.zoom', null);
  }, []);

  // A refresh that changes nothing leaves the view where the reader put it.
  const lit = drawing.boxes.flatMap(({ id, isLit }) => (isLit ? id : [])).join();
  const shown = useRef<{ drawing: Drawing; lit: string }>(undefined);
  useLayoutEffect(() => {
    const before = shown.current;
    shown.current = { drawing, lit };
    if (before && lit !== before.lit) hasMoved.current = false;
    const settle = (): void => {
      if (element().hasAttribute('viewBox')) return;
      const { clientWidth } = element();
      const scale = Math.max(LEAST_LEGIBLE_SCALE, Math.min(1, clientWidth / drawing.width));
      element().setAttribute(
        'height',
        `${Math.round(Math.max(HEIGHTS.least, Math.min(HEIGHTS.most, drawing.height * scale + 24)))}`,
      );
      if (!hasMoved.current) moveTo(openingView(drawing, element()));
    };
    const held =
      before && before.drawing !== drawing && lit === before.lit && shiftAfterOpening(before.drawing, drawing);
    if (held) {
      const view = zoomTransform(element());
      const whole = wholeView(drawing, element());
      const isWholeEnough = !hasMoved.current && whole.k >= LEAST_LEGIBLE_SCALE;
      if (!isWholeEnough) byHand(() => moveTo(view.translate(held.x, held.y)));
    }
    settle();
    addEventListener('resize', settle);
    return () => removeEventListener('resize', settle);
  }, [drawing]);

  // On paper the whole drawing is fitted to the page, wherever the reader has moved it.
  useEffect(() => {
    const toPaper = (): void => {
      element().setAttribute('viewBox', `0 0 ${drawing.width} ${drawing.height}`);
      layer.current?.removeAttribute('transform');
    };
    const toScreen = (): void => {
      element().removeAttribute('viewBox');
      moveTo(zoomTransform(element()));
    };
    const listening = new AbortController();
    addEventListener('beforeprint', toPaper, listening);
    addEventListener('afterprint', toScreen, listening);
    return () => listening.abort();
  }, [drawing]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const pan = PANS[event.key];
    if (pan) panBy(pan[0] * PAN_STEP, pan[1] * PAN_STEP);
    else if (event.key === '+' || event.key === '=') scaleBy(ZOOM_STEP);
    else if (event.key === '-') scaleBy(1 / ZOOM_STEP);
    else if (event.key === '0') fit();
    else return;
    event.preventDefault();
  };
  const revealFocused = ({ target }: FocusEvent): void => {
    if (target === element() || !(target instanceof Element) || !target.matches(':focus-visible')) return;
    const [frame, box] = [element().getBoundingClientRect(), target.getBoundingClientRect()];
    if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom)
      panBy(frame.x + frame.width / 2 - box.x - box.width / 2, frame.y + frame.height / 2 - box.y - box.height / 2);
  };

  return (
    <div class="graph-zoom">
      <svg
        ref={svg}
        class="graph-canvas"
        role="group"
        aria-label={`${label} Arrow keys pan, plus and minus zoom, and 0 fits.`}
        tabindex={0}
        onKeyDown={onKeyDown}
        onFocusIn={revealFocused}
      >
        <g ref={layer}>{children}</g>
      </svg>
      <div class="graph-controls">
        <span class="graph-hint muted">Drag to pan · Ctrl and scroll to zoom</span>
        <button type="button" class="button" aria-label="Zoom out" onClick={() => scaleBy(1 / ZOOM_STEP)}>
          −
        </button>
        <button type="button" class="button" aria-label="Zoom in" onClick={() => scaleBy(ZOOM_STEP)}>
          +
        </button>
        <button type="button" class="button" onClick={fit}>
          Fit
        </button>
      </div>
    </div>
  );
}
