// The edges that a path may use, read back from the records themselves.
import type { AspectRecord } from '../../../dev/harness/estate.ts';
import { churn } from '../gate.ts';
import { type Estate, NAMES } from './estates.ts';
import { columnId, inputsOf, tableId } from './oracle.ts';
import { idOf, readerOf } from './render.ts';

type Edges = { destinationUrn: string }[];

interface Aspect {
  upstreams?: { dataset: string; type: string }[];
  fineGrainedLineages?: { upstreams: string[]; downstreams: string[] }[];
  inputDatasets?: string[];
  outputDatasets?: string[];
  inputDatasetEdges?: Edges;
  outputDatasetEdges?: Edges;
  inputEdges?: Edges;
  sources?: string[];
  mlFeatures?: string[];
  trainingJobs?: string[];
  trainingData?: { dataset: string }[];
}

const ends = (edges: Edges = []) => edges.map(({ destinationUrn }) => destinationUrn);
const pairs = (from: string[], to: string[]) => from.flatMap((a) => to.map((b) => `${idOf(a)} > ${idOf(b)}`));

function edgesIn({ urn, value }: AspectRecord) {
  const aspect: Aspect = value;
  const { upstreams = [], fineGrainedLineages = [], trainingData = [] } = aspect;
  const inputs = [
    ...[...upstreams, ...trainingData].map(({ dataset }) => dataset),
    ...[aspect.inputDatasets, aspect.sources, aspect.mlFeatures, aspect.trainingJobs].flatMap((urns) => urns ?? []),
    ...ends(aspect.inputDatasetEdges),
    ...ends(aspect.inputEdges),
  ];
  const outputs = [...(aspect.outputDatasets ?? []), ...ends(aspect.outputDatasetEdges)];
  const copied = fineGrainedLineages.length > 0 ? [] : upstreams.filter(({ type }) => type === 'COPY');
  return [
    ...pairs(inputs, [urn]),
    ...pairs([urn], outputs),
    ...pairs(inputs, outputs),
    ...fineGrainedLineages.flatMap((entry) => pairs(entry.upstreams, entry.downstreams)),
    ...copied.flatMap(({ dataset }) => NAMES.map((name) => `${idOf(dataset)}.${name} > ${idOf(urn)}.${name}`)),
  ];
}

function declaredEdges(estate: Estate) {
  const { known, possible } = inputsOf(estate, true);
  const readers = (table: number) =>
    estate.declared ? [churn] : estate.reads.filter((read) => read.table === table).map(readerOf);
  return [...known, ...possible].flatMap((input) =>
    pairs([columnId(input), tableId(input.table)], readers(input.table)),
  );
}

/** The hops of a path that nothing holds. A step between siblings stays on one column or table. */
export function inventedHops(path: readonly string[], estate: Estate, records: AspectRecord[]) {
  const edges = new Set([...records.flatMap(edgesIn), ...declaredEdges(estate)]);
  return path
    .slice(1)
    .flatMap((to, i) => (idOf(to) === idOf(path[i]!) && to !== path[i] ? [] : pairs([path[i]!], [to])))
    .filter((hop) => !edges.has(hop));
}
