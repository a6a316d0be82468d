import fc from 'fast-check';
import { expect, test } from 'vitest';
import { column, dataJob, dataset, deployment } from '../../../dev/harness/estate.ts';
import type { LineageGraph } from '../../../src/core/gate/lineage-graph.ts';
import type { Finding, Gap, ModelReport } from '../../../src/core/gate/report.ts';
import { SEVERITIES } from '../../../src/core/rules/rule.ts';
import { isDataset, tableOrSelf } from '../../../src/core/urn/urn.ts';
import { FOLD_LIMITS, fold } from '../../../src/web/report/graph/fold.ts';
import { layOut } from '../../../src/web/report/graph/layout.ts';
import { pictureOf } from '../../../src/web/report/graph/picture.ts';
import { sceneOf } from '../../../src/web/report/graph/scene.ts';
import { churn, gate, healthy } from '../../support/gate.ts';
import { TIMEOUT, runs } from '../../support/properties/runs.ts';

const clean = await gate(healthy());
const remark = { message: 'm', fix: 'f', waived: false };
const urnOf = (i: number) => (i === 0 ? churn : i % 4 === 3 ? dataJob(`j${i}`) : dataset(`t${i}`));

/** Node i flows into an earlier one, which makes a tree. The further edges go anywhere, and so make cycles. */
const cases = (most: number) =>
  fc
    .record({
      parents: fc.array(fc.nat(), { maxLength: most, size: 'max' }),
      reach: fc.constantFrom(1, 3, 1000),
      further: fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: most, size: 'max' }),
      findings: fc.array(fc.tuple(fc.nat(), fc.nat(9), fc.constantFrom(...SEVERITIES)), { maxLength: 40, size: 'max' }),
      gaps: fc.array(fc.nat(), { maxLength: 10 }),
      deployments: fc.nat(6),
      choice: fc.option(fc.nat()),
      clicks: fc.array(fc.nat(), { maxLength: 14, size: 'max' }),
    })
    .map(({ parents, reach, further, findings, gaps, deployments, choice, clicks }) => {
      const size = parents.length + 1;
      const parentOf = (i: number) => i - 1 - (parents[i - 1]! % Math.min(i, reach));
      const graph: LineageGraph = {
        nodes: Array.from({ length: size }, (_, i) => ({ urn: urnOf(i) })),
        edges: [
          ...parents.map((_, i): [number, number] => [i + 1, parentOf(i + 1)]),
          ...further.map(([from, to]): [number, number] => [from % size, to % size]),
        ],
        owners: {},
      };
      const report: ModelReport = {
        ...clean,
        label: undefined,
        deployments: Array.from({ length: deployments }, (_, i) => deployment(`d${i}`)),
        findings: findings.map(([start, name, severity], i): Finding => {
          const hops = [start % size];
          while (hops.at(-1)! > 0) hops.push(parentOf(hops.at(-1)!));
          const path = hops.map(urnOf).map((urn) => (name > 0 && isDataset(urn) ? column(urn, `c${name}`) : urn));
          return {
            ...remark,
            rule: 'r',
            kind: `k${i}`,
            subject: path[0]!,
            path,
            severity,
            blocking: true,
            evidenceTime: null,
          };
        }),
        // Some name what the graph does not hold.
        gaps: gaps.map((at): Gap => ({
          ...remark,
          rule: 'lineage',
          kind: 'g',
          subject: urnOf(at % (size + 2)),
          required: true,
        })),
      };
      return { graph, report, choice, clicks };
    });

type Case = ReturnType<typeof cases> extends fc.Arbitrary<infer T> ? T : never;

function view({ graph, report, choice, clicks }: Case) {
  const scene = sceneOf(report, graph);
  const chosen = choice === null ? undefined : scene.trails[choice % scene.trails.length];
  const opened: string[] = [];
  let folded = fold(scene, chosen);
  for (const click of clicks) {
    const group = folded.groups[click % folded.groups.length];
    if (!group || !folded.canOpen) break;
    opened.push(...group.members.slice(0, FOLD_LIMITS.step).map(({ urn }) => urn));
    const before = folded.shown.size;
    folded = fold(scene, chosen, opened);
    expect(folded.shown.size).toBeGreaterThan(before);
  }
  return { scene, chosen, folded, picture: pictureOf(scene, folded, chosen) };
}

test('every asset is drawn or in exactly one group, and what is drawn is bounded', TIMEOUT, () => {
  const property = fc.property(cases(500), (each) => {
    const { folded, picture } = view(each);
    const { graph, report } = each;
    const expected = new Set([
      ...graph.nodes.map(({ urn }) => urn),
      ...report.deployments,
      ...report.gaps.map(({ subject }) => subject),
    ]);
    const placed = [...folded.shown, ...folded.groups.flatMap(({ members }) => members)].map(({ urn }) => urn);
    expect(placed.sort()).toEqual([...expected].sort());
    expect(folded.shown.size).toBeLessThanOrEqual(FOLD_LIMITS.most);

    // Nothing that has an upstream looks like a source.
    const fed = new Set(picture.lines.map(({ to }) => to.box));
    const unfed = picture.boxes.filter((box) => box.kind === 'node' && box.node.feeders.size > 0 && !fed.has(box));
    expect(unfed.map(({ id }) => id)).toEqual([]);

    // Whatever has a finding or gap is marked, itself or through its group.
    const marked = picture.boxes.flatMap((box) =>
      !box.trail ? [] : box.kind === 'group' ? box.group.members : box.node,
    );
    const subjects = [...report.findings, ...report.gaps].map(({ subject }) => tableOrSelf(subject));
    expect(marked.map(({ urn }) => urn)).toEqual(expect.arrayContaining(subjects));
  });
  fc.assert(property, runs(40));
});

test('the chosen path is lit from its subject to the model, column by column, and nothing else is', TIMEOUT, () => {
  const property = fc.property(cases(200), (each) => {
    const { chosen, picture } = view(each);
    fc.pre(chosen !== undefined && 'path' in chosen.remark && chosen.remark.path.length < 60);
    const { path } = chosen.remark as Finding;
    const lit = picture.lines
      .filter(({ isLit }) => isLit)
      .map(({ from, to }) =>
        [from, to].map(({ box, row }) =>
          box.kind === 'node' && row !== undefined ? column(box.id, box.rows[row]!.name) : box.id,
        ),
      );
    expect(lit.map((ends) => ends.join(' → ')).sort()).toEqual(
      path
        .slice(1)
        .map((hop, i) => `${path[i]} → ${hop}`)
        .sort(),
    );
  });
  fc.assert(property, runs(40));
});

test('boxes lie within the drawing and never overlap', TIMEOUT, () => {
  const property = fc.property(cases(60), (each) => {
    const { width, height, boxes, lines } = layOut(view({ ...each, clicks: each.clicks.slice(0, 1) }).picture);
    const places = boxes.map(({ at }) => at);
    expect(places.filter((a) => !(a.x >= 0 && a.y >= 0 && a.x + a.width <= width && a.y + a.height <= height))).toEqual(
      [],
    );
    expect(
      places.filter((a) => places.some((b) => a !== b && a.x === b.x && a.y <= b.y && b.y < a.y + a.height)),
    ).toEqual([]);
    expect(lines.filter(({ course }) => /NaN|undefined/.test(course))).toEqual([]);
  });
  fc.assert(property, runs(20));
});
