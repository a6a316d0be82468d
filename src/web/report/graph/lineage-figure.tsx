import type { ComponentType, JSX, RefObject } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { distinctBy } from '../../../core/support/collections.ts';
import { plural, printable } from '../../../core/support/text.ts';
import { shortName } from '../../../core/urn/urn.ts';
import { Heading } from '../parts/heading.tsx';
import { reveal } from '../parts/reveal.ts';
import type { ViewContext } from '../parts/view-context.ts';
import { ChosenRemark } from './chosen-remark.tsx';
import { FOLD_LIMITS, type Group, fold } from './fold.ts';
import { type FrameProps, StillFrame } from './frame.tsx';
import { GraphText } from './graph-text.tsx';
import { layOut } from './layout.ts';
import { Legend } from './legend.tsx';
import { pictureOf } from './picture.ts';
import type { Scene, SceneNode, Trail } from './scene.ts';
import { Shapes } from './shapes.tsx';

interface LineageFigureProps {
  scene: Scene;
  view: ViewContext;
  note?: string;
  Frame?: ComponentType<FrameProps>;
  figure: RefObject<HTMLDivElement | null>;
}

export function LineageFigure({ scene, view, note, Frame = StillFrame, figure }: LineageFigureProps): JSX.Element {
  const { onChoose, uiUrl } = view;
  const [opened, setOpened] = useState<readonly string[]>([]);
  const { trails, nodes } = scene;
  const chosen = trails.find(({ key }) => key === view.chosen);
  const folded = useMemo(() => fold(scene, chosen, opened), [scene, chosen, opened]);
  const drawing = useMemo(() => layOut(pictureOf(scene, folded, chosen)), [folded]);

  // After the frame has taken its height. That changes once more when the rest of the lineage comes.
  useEffect(() => (view.chosen === undefined ? undefined : reveal(figure.current)), [view.chosen, note]);
  // The control that was used goes away, and the focus would go with it.
  const keepFocus = (): void =>
    figure.current?.querySelector<SVGElement>('.graph-canvas')?.focus({ preventScroll: true });
  const setOpenedAndFocus = (urns: readonly string[]): void => {
    keepFocus();
    setOpened(urns);
  };
  const openSome = (some: SceneNode[]): void => setOpenedAndFocus([...opened, ...some.map(({ urn }) => urn)]);
  const open = ({ members }: Group): void => openSome(members.slice(0, FOLD_LIMITS.step));
  const jobs = folded.groups.find(({ side }) => side === 'between');
  const clear = (): void => {
    keepFocus();
    onChoose?.(undefined);
  };
  // Rules that share a gap each report it, and it is one step.
  const stepOf = ({ key, remark }: Trail): string => ('path' in remark ? key : `${remark.kind} ${remark.subject}`);
  const steps = distinctBy(trails, stepOf);
  const position = chosen ? steps.map(stepOf).indexOf(stepOf(chosen)) : -1;
  const step = (by: number): void =>
    onChoose?.(steps.at((Math.max(position, by > 0 ? -1 : 0) + by) % steps.length)?.key);

  const extent =
    folded.shown.size < nodes.length
      ? `${folded.shown.size} of ${nodes.length} assets drawn`
      : plural(nodes.length, 'asset');
  return (
    <div
      class="card graph"
      ref={figure}
      tabIndex={-1}
      data-place="lineage"
      onKeyDown={({ key }) => key === 'Escape' && chosen && onChoose?.(undefined)}
    >
      <div class="graph-bar">
        <Heading depth={1}>Lineage</Heading>
        <span class="muted">
          {extent}
          {onChoose && !folded.canOpen && folded.groups.length > 0 && ', the most at one time'}
        </span>
        {onChoose && folded.canOpen && jobs && (
          <button type="button" class="button" onClick={() => openSome(jobs.members)}>
            Show {plural(jobs.members.length, 'job')}
          </button>
        )}
        {opened.length > 0 && (
          <button type="button" class="button" onClick={() => setOpenedAndFocus([])}>
            Fold again
          </button>
        )}
        {onChoose && steps.length > 0 && (
          <span class="graph-steps">
            {chosen && (
              <button type="button" class="button" onClick={clear}>
                Clear
              </button>
            )}
            <span class="muted">{chosen ? `${position + 1} of ${steps.length}` : 'Follow a path'}</span>
            <button type="button" class="button" aria-label="Previous path" onClick={() => step(-1)}>
              ‹
            </button>
            <button type="button" class="button" aria-label="Next path" onClick={() => step(1)}>
              ›
            </button>
          </span>
        )}
      </div>
      {note && <p class="graph-note">{printable(note)}</p>}
      <Frame
        drawing={drawing}
        label={printable(`Lineage of ${shortName(scene.model.urn)}, ${extent}. A text version follows.`)}
      >
        <Shapes drawing={drawing} onChoose={onChoose} onOpen={onChoose && folded.canOpen ? open : undefined} />
      </Frame>
      <div class="graph-chosen" aria-live="polite">
        {chosen && <ChosenRemark trail={chosen} view={view} />}
        {!chosen && view.chosen !== undefined && (
          <p class="muted">The finding or gap that was chosen is not in this verdict.</p>
        )}
      </div>
      <div class="graph-foot">
        <Legend drawing={drawing} />
        <GraphText scene={scene} folded={folded} uiUrl={uiUrl} />
      </div>
    </div>
  );
}
