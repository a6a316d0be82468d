import type { JSX } from 'preact';
import { plural, printable } from '../../../core/support/text.ts';
import { isDataset, shortName } from '../../../core/urn/urn.ts';
import { SHAPES, type Tone } from '../parts/badges.tsx';
import { tellApart } from '../parts/namesakes.ts';
import { wordOf } from '../parts/remarks.ts';
import type { Group } from './fold.ts';
import { labelOf, shorten } from './labels.ts';
import { type Drawing, type PlacedLine, SIZES } from './layout.ts';
import type { Row } from './picture.ts';
import type { Trail } from './scene.ts';

/** Names are set in a fixed-width font, so that what fits is known without a browser. */
const CELLS = { title: 22, context: 26, row: 22 };
const PADDING = 10;

type PlacedBox<Kind> = Drawing['boxes'][number] & { kind: Kind };

export interface ShapeActions {
  onChoose?: (key: string) => void;
  onOpen?: (group: Group) => void;
}

function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(' ');
}

/** For the pointer. The keyboard has the list of findings, and the buttons that step through them. */
function choosing(trail: Trail | undefined, { onChoose }: ShapeActions): { onClick?: (event: Event) => void } {
  if (!trail || !onChoose) return {};
  return {
    onClick(event) {
      event.stopPropagation();
      onChoose(trail.key);
    },
  };
}

export function Shapes({ drawing, ...actions }: { drawing: Drawing } & ShapeActions): JSX.Element {
  const marks = tellApart(
    drawing.boxes.flatMap((box) => (box.kind === 'node' ? box.node.urn : [])),
    (urn) => Object.values(labelOf(urn)).join('\n'),
  );
  return (
    <g class={classes('shapes', drawing.light && `has-light tone-${drawing.light}`)}>
      <g aria-hidden="true">
        {drawing.lines
          .toReversed()
          .sort((a, b) => Number(a.isLit) - Number(b.isLit))
          .map((line) => (
            <LineShape line={line} />
          ))}
      </g>
      {drawing.boxes.map((box) => (
        <g key={box.id} transform={`translate(${box.at.x} ${box.at.y})`}>
          {box.kind === 'node' && <NodeShape box={box} mark={marks.get(box.id)} {...actions} />}
          {box.kind === 'group' && <GroupShape box={box} {...actions} />}
          {box.kind === 'gap' && <GapShape box={box} {...actions} />}
        </g>
      ))}
    </g>
  );
}

function LineShape({ line: { style, tone, isLit, course, end, isBackward } }: { line: PlacedLine }): JSX.Element {
  const back = isBackward ? 7 : -7;
  return (
    <g class={classes('line', `line-${style}`, tone && `tone-${tone}`, isLit && 'lit')}>
      <path class="line-course" d={course} />
      <path class="line-head" d={`M${end.x} ${end.y}l${back} -3.5v7z`} />
    </g>
  );
}

function NodeShape({ box, mark, ...actions }: { box: PlacedBox<'node'>; mark?: string } & ShapeActions): JSX.Element {
  const { node, rows, moreRows, trail, verdict, isLit, at } = box;
  const { title, context: usual } = labelOf(node.urn);
  const context = mark ? `${mark} · ${usual}` : usual;
  const isTable = isDataset(node.urn);
  const tone = verdict ?? trail?.tone;
  return (
    <g
      class={classes('box', isTable ? 'box-table' : 'box-other', tone && `marked tone-${tone}`, isLit && 'lit')}
      aria-hidden="true"
      {...choosing(trail, actions)}
    >
      <title>{printable(shortName(node.urn))}</title>
      <rect class="box-frame" width={at.width} height={at.height} rx={isTable ? 5 : 14} />
      <text class="box-title" x={PADDING} y={20}>
        {shorten(title, CELLS.title)}
      </text>
      <text class="box-context" x={PADDING} y={35}>
        {shorten(context, CELLS.context)}
      </text>
      {rows.length > 0 && <path class="box-rule" d={`M1 ${SIZES.header}H${at.width - 1}`} />}
      {rows.map((row, i) => (
        <RowShape row={row} y={SIZES.header + i * SIZES.row} {...actions} />
      ))}
      {moreRows > 0 && (
        <text class="box-context" x={PADDING} y={SIZES.header + rows.length * SIZES.row + 14}>
          {plural(moreRows, 'more column')}
        </text>
      )}
      {node.isSource && <Tag word="source" />}
      {tone && <Tag tone={tone} word={verdict ?? wordOf(tone)} />}
    </g>
  );
}

function RowShape({ row, y, ...actions }: { row: Row; y: number } & ShapeActions): JSX.Element {
  const { name, trail, isLabel, isLit } = row;
  return (
    <g
      class={classes('column', trail && `marked tone-${trail.tone}`, isLit && 'lit')}
      transform={`translate(0 ${y})`}
      {...choosing(trail, actions)}
    >
      <title>{printable(name)}</title>
      <rect class="column-ground" x={2} y={1} width={SIZES.width - 4} height={SIZES.row - 1} rx={3} />
      {trail && <path class="mark-shape" transform={`translate(${PADDING} 6) scale(.75)`} d={SHAPES[trail.tone]} />}
      <text class="column-name" x={trail ? PADDING + 14 : PADDING} y={14}>
        {shorten(name, isLabel ? CELLS.row - 6 : CELLS.row)}
      </text>
      {isLabel && (
        <text class="box-context" x={SIZES.width - PADDING} y={14} text-anchor="end">
          label
        </text>
      )}
    </g>
  );
}

/** A word on a box's upper edge: at the right with its tone's shape, or at the left without. */
function Tag({ tone, word }: { tone?: Tone; word: string }): JSX.Element {
  const indent = tone ? 18 : 6;
  const width = Math.ceil(indent + word.length * 6.1 + 6);
  return (
    <g class={`box-tag tone-${tone ?? 'skipped'}`} transform={`translate(${tone ? SIZES.width - width - 6 : 6} -11)`}>
      <rect width={width} height={16} rx={8} />
      {tone && <path class="mark-shape" transform="translate(5 3) scale(.83)" d={SHAPES[tone]} />}
      <text x={indent} y={11.5}>
        {word}
      </text>
    </g>
  );
}

export function describeGroup({ side, members }: Group): { title: string; context: string } {
  const flagged = members.filter(({ trails }) => trails.length > 0).length;
  const tables = members.filter(({ urn }) => isDataset(urn)).length;
  const where = { upstream: 'upstream', deployments: 'deployed', between: 'between tables', apart: 'elsewhere' }[side];
  return {
    title: `${members.length} more ${where}`,
    context:
      flagged > 0
        ? `${flagged} with findings or gaps`
        : tables > 0
          ? plural(tables, 'table')
          : labelOf(members[0]?.urn ?? '').title,
  };
}

function GroupShape({ box, onOpen }: { box: PlacedBox<'group'> } & ShapeActions): JSX.Element {
  const { group, trail, isLit, at } = box;
  const { title, context } = describeGroup(group);
  const open = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
    onOpen?.(group);
  };
  const control = {
    role: 'button',
    tabindex: 0,

    onClick: open,
    onKeyDown: (event: KeyboardEvent) => (event.key === 'Enter' || event.key === ' ') && open(event),
  } as const;
  return (
    <g class={classes('box box-group', isLit && 'lit')} {...(onOpen ? control : { 'aria-hidden': true })}>
      <title>{printable(`${title} of ${shortName(group.anchor.urn)}. ${context}`)}</title>
      <rect class="box-frame" x={4} y={4} width={at.width - 4} height={at.height} rx={5} />
      <rect class="box-frame" width={at.width} height={at.height} rx={5} />
      <text class="box-title" x={PADDING} y={20}>
        {onOpen ? `+ ${title}` : title}
      </text>
      <text class="box-context" x={PADDING} y={35}>
        {shorten(context, CELLS.context)}
      </text>
      {trail && <Tag tone={trail.tone} word={wordOf(trail.tone)} />}
    </g>
  );
}

function GapShape({ box, ...actions }: { box: PlacedBox<'gap'> } & ShapeActions): JSX.Element {
  const { trail, kinds, isLit, at } = box;
  const others = kinds.length > 1 ? ` +${kinds.length - 1}` : '';
  return (
    <g
      class={classes(`box box-gap marked tone-${trail.tone}`, isLit && 'lit')}
      aria-hidden="true"
      {...choosing(trail, actions)}
    >
      <title>{printable(trail.remark.message)}</title>
      <rect class="box-frame" width={at.width} height={at.height} rx={at.height / 2} />
      <path class="mark-shape" transform={`translate(${PADDING} 9)`} d={SHAPES[trail.tone]} />
      <text class="column-name" x={PADDING + 18} y={19}>
        {shorten(trail.remark.kind.replaceAll('-', ' ') + others, CELLS.row)}
      </text>
    </g>
  );
}
