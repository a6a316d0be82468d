import type { JSX } from 'preact';
import { listSome, printable } from '../../../core/support/text.ts';
import { shortName } from '../../../core/urn/urn.ts';
import { EntityName } from '../parts/entity-name.tsx';
import { wordOf } from '../parts/remarks.ts';
import type { Folded } from './fold.ts';
import type { Scene, SceneNode } from './scene.ts';
import { describeGroup } from './shapes.tsx';

const MAX_NAMES = 50;

/** What the picture says, for a screen reader and for the names that it had to shorten. */
export function GraphText({
  scene,
  folded,
  uiUrl,
}: {
  scene: Scene;
  folded: Folded;
  uiUrl?: string | null;
}): JSX.Element {
  const names = (nodes: Iterable<SceneNode>): string =>
    printable(
      listSome(
        [...nodes].map(({ urn }) => shortName(urn)),
        MAX_NAMES,
      ),
    );
  return (
    <details class="graph-text">
      <summary>The graph as text</summary>
      <ul>
        {scene.nodes
          .filter((node) => folded.shown.has(node))
          .map((node) => (
            <li>
              <EntityName urn={node.urn} uiUrl={uiUrl} />
              {node.feeders.size > 0 && ` is fed by ${names(node.feeders)}`}.
              {node.isSource && ' It is taken as a source.'}
              {node === scene.label?.node && ' It holds the label.'}
              {node.trails.length > 0 && ` Here: ${describeTrails(node)}.`}
            </li>
          ))}
        {folded.groups.map((group) => (
          <li>
            Not drawn, {describeGroup(group).title} of {names([group.anchor])}: {names(group.members)}.
          </li>
        ))}
      </ul>
    </details>
  );
}

function describeTrails({ trails }: SceneNode): string {
  const words = trails.map(({ tone, remark }) => `${wordOf(tone)} ${remark.rule}/${remark.kind}`);
  return printable([...new Set(words)].join(', '));
}
