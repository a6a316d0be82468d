// What the `pii` and `leakage` rules must say of an abstract estate, by brute force. Written from the specification and
// sharing nothing with src/. Where the specification leaves a choice, a finding is allowed without being required.
import { type Column, type Estate, type Place, type Table, isForbidden } from './estates.ts';

export interface Expected {
  /** Each entry lists findings, as `kind subject`, of which at least one must be reported. */
  required: string[][];
  allowed: Set<string>;
  /** Undefined where either answer is right. */
  hasGap: boolean | undefined;
}

export const tableId = (index: number) => `t${index}`;
export const columnId = ({ table, name }: Place) => `${tableId(table)}.${name}`;

function closure<T>(starts: T[], next: (each: T) => T[]) {
  const seen = new Set(starts);
  for (const each of seen) for (const found of next(each)) seen.add(found);
  return [...seen];
}

const isCopy = ({ kind }: Table) => kind === 'copy' || kind === 'reference';
const isKey = ({ key, name }: Column) => key || name.endsWith('_id');

export function graphOf({ tables }: Estate) {
  const tableOf = ({ table }: Place) => tables[table]!;
  const at = (place: Place) => tableOf(place).columns.find(({ name }) => name === place.name)!;
  const parentsOf = (each: Column) =>
    isCopy(tableOf(each))
      ? tableOf(each).upstreams.map((table) => at({ table, name: each.name }))
      : (each.sources ?? []).map(at);
  /** The columns themselves, and all that they descend from. */
  const walk = (...starts: Column[]) => closure(starts, parentsOf);

  const endsBadly = (each: Column) => {
    const table = tableOf(each);
    if (isCopy(table) || each.sources) return false;
    return table.upstreams.length > 0 || table.view || table.dbt === 'model';
  };
  const isGap = (each: Column) => endsBadly(each) || (!each.inSchema && tableOf(each).kind !== 'reference');
  const neverEnds = (each: Column) => walk(each).every((above) => parentsOf(above).length > 0);

  /** The furthest-upstream offenders. Those on one cycle are equally far, so they come as a group. */
  const rootsOf = (offenders: Column[]) =>
    offenders
      .map((each) => ({ each, above: walk(each).filter((other) => offenders.includes(other)) }))
      .filter(({ each, above }) => above.every((other) => walk(other).includes(each)))
      .map(({ above }) => above);

  const tablesAbove = (...starts: Table[]) =>
    closure(starts, ({ upstreams }) => upstreams.map((each) => tables[each]!));

  return { tables, tableOf, at, parentsOf, walk, isGap, neverEnds, rootsOf, tablesAbove };
}

type Graph = ReturnType<typeof graphOf>;

/**
 * Nothing lists the columns of a table with no schema. That is a gap whatever else is found, so the specification need
 * not say whether the columns that lineage names are inputs: `guessing` takes them to be.
 */
export function inputsOf(estate: Estate, guessing = false) {
  const { tables, at } = graphOf(estate);
  const label = estate.label && at(estate.label);
  const known: Column[] = [];
  const possible: Column[] = [];
  const unlisted: Table[] = [];
  const realTable = (index: number) => (tables[index]!.kind === 'reference' ? tables[index]!.upstreams[0]! : index);
  const listed = (index: number) =>
    tables[tables[index]!.hasSchema ? index : realTable(index)]!.columns.filter(({ inSchema }) => inSchema).map(
      ({ name }) => at({ table: index, name }),
    );
  const allOf = (index: number) => {
    if (listed(index).length > 0) return listed(index);
    unlisted.push(tables[index]!);
    return guessing ? tables[index]!.columns : [];
  };
  // Unspecified: a reference stands for the real table, so declaring it leaves out that table's label too.
  const isLabel = (each: Column) => each === label || at({ ...each, table: realTable(each.table) }) === label;

  // Where no table that it copies has a schema either, column lineage vouches for a name.
  const isInLineage = ({ table, name }: Place) => {
    const copied = closure([tables[table]!], (each) => (isCopy(each) ? each.upstreams.map((i) => tables[i]!) : []));
    return !copied.some(({ hasSchema }) => hasSchema) && copied.some(({ index }) => at({ table: index, name }).sources);
  };

  if (estate.declared) {
    known.push(...estate.declared.columns.map(at));
    known.push(...estate.declared.tables.flatMap(allOf).filter((each) => !isLabel(each)));
  } else {
    for (const read of estate.reads) {
      const byName = read.via === 'feature name' || estate.signature !== undefined;
      const isNamed = read.via === 'source_column' || read.via === 'job fields';
      if (isNamed || (byName && (listed(read.table).includes(at(read)) || isInLineage(read)))) known.push(at(read));
      else possible.push(...allOf(read.table));
    }
  }
  const ofFeatures = estate.declared ? [] : estate.reads.filter(({ via }) => via.startsWith('feature'));
  return { known, possible, unlisted, label, featureSources: ofFeatures.map(({ table }) => tables[table]!) };
}

type Inputs = ReturnType<typeof inputsOf>;

class Answer implements Expected {
  required: string[][] = [];
  allowed = new Set<string>();
  hasGap: boolean | undefined;

  allow(kind: string, subjects: string[]) {
    for (const subject of subjects) this.allowed.add(`${kind} ${subject}`);
  }

  require(kind: string, subjects: string[]) {
    this.allow(kind, subjects);
    this.required.push(subjects.map((subject) => `${kind} ${subject}`));
  }
}

const idsOf = (tables: Table[]) => tables.map(({ index }) => tableId(index));

function gapIn({ isGap, neverEnds }: Graph, walked: Column[]) {
  if (walked.some(isGap)) return true;
  // A cycle with no way out ends neither cleanly nor anywhere else.
  return walked.some(neverEnds) ? undefined : false;
}

/**
 * Labelled tables, of which the `sure` ones must be accounted for. Unspecified: "furthest upstream" is taken by table
 * lineage, so a table may hide behind another that feeds only its unused columns.
 */
function requireTables(answer: Answer, kind: string, graph: Graph, sure: Table[], unsure: Table[], walked: Column[]) {
  const { tablesAbove, tableOf, walk } = graph;
  for (const table of sure) {
    answer.required.push(
      idsOf(tablesAbove(table).filter((each) => [...sure, ...unsure].includes(each))).map((id) => `${kind} ${id}`),
    );
  }
  const isBehindAnother = (table: Table) =>
    walk(...walked.filter((each) => tableOf(each) === table))
      .map(tableOf)
      .some((above) => sure.includes(above) && !tablesAbove(above).includes(table));
  answer.allow(kind, idsOf([...sure, ...unsure].filter((table) => !isBehindAnother(table))));
}

function pii(graph: Graph, { known, possible, unlisted }: Inputs): Expected {
  const { tables, tableOf, walk, isGap, neverEnds, rootsOf, tablesAbove } = graph;
  const answer = new Answer();
  const isPii = ({ mark }: Column | Table) => mark === 'pii';
  const walked = walk(...known, ...possible);

  for (const group of rootsOf(walked.filter(isPii))) {
    answer.require(walk(...known).includes(group[0]!) ? 'column' : 'possible', group.map(columnId));
  }

  // Unspecified: whether "a copy" takes in the table's original, copies of copies, and copies the model never reaches.
  const copiesOf = ({ index, upstreams }: Table) =>
    tables
      .filter((each) => isCopy(each) && each.upstreams.includes(index))
      .concat(isCopy(tables[index]!) ? upstreams.map((each) => tables[each]!) : []);
  const hasPiiColumn = ({ columns }: Table) => columns.some(isPii);
  const onPaths = walked.map(tableOf);
  const hasCopyOnPath = (table: Table) => copiesOf(table).some((copy) => onPaths.includes(copy) && hasPiiColumn(copy));
  // Past a gap or a possible input, any table upstream may be one that an input descends from.
  const blind = [...walked.filter((each) => isGap(each) || neverEnds(each)), ...possible].map(tableOf);
  const vague = [...onPaths, ...tablesAbove(...blind, ...unlisted)].filter(
    (table) => isPii(table) && !hasPiiColumn(table) && !hasCopyOnPath(table),
  );
  const sure = vague.filter((table) => onPaths.includes(table) && !closure([table], copiesOf).some(hasPiiColumn));
  requireTables(answer, 'table', graph, sure, vague, walked);

  // Of the four names only `email` is personal. A label either way settles a column, and so does non-pii on its table.
  const isLabelled = (each: Column) => isPii(each) || each.mark === 'non-pii' || tableOf(each).mark === 'non-pii';
  const unlabelled = (columns: Column[]) => columns.filter((each) => !isLabelled(each));
  const suspects = closure(unlabelled([...known, ...possible]), (each) => unlabelled(graph.parentsOf(each))).filter(
    (each) => each.name === 'email' && (each.inSchema || !tableOf(each).hasSchema),
  );
  answer.allow('suspected', suspects.map(columnId));
  // Unspecified: whether a column with a labelled ancestor, or one of a logged input, is suspected.
  for (const each of suspects) {
    if (tableOf(each).kind !== 'reference' && !walk(each).some(isLabelled))
      answer.required.push(walk(each).map((above) => `suspected ${columnId(above)}`));
  }

  answer.hasGap = unlisted.length > 0 || gapIn(graph, walked);
  return answer;
}

function leakage(graph: Graph, { known, possible, unlisted, label, featureSources }: Inputs): Expected {
  const { tableOf, walk, rootsOf } = graph;
  const answer = new Answer();
  const walked = walk(...known);
  const isMarked = ({ mark }: Column | Table) => isForbidden(mark);

  const originalOf = (each: Column) => {
    const parents = [...new Set(graph.parentsOf(each))].filter((parent) => parent !== each);
    return parents.length === 1 && parents[0]!.name === each.name ? parents : [];
  };
  const labels = label ? closure([label], originalOf) : [];

  // Unspecified: a marked column and a marked table above it are two causes; a marked label is just a direct leak.
  for (const group of rootsOf(walked.filter(isMarked))) {
    answer[group.some((each) => labels.includes(each)) ? 'allow' : 'require']('forbidden', group.map(columnId));
  }
  // Unspecified: a feature comes from its source table even when its column is not known.
  requireTables(
    answer,
    'forbidden',
    graph,
    walked.map(tableOf).filter(isMarked),
    featureSources.filter(isMarked),
    walked,
  );

  const behindLabel = label ? walk(label) : [];
  for (const each of labels.filter((same) => walked.includes(same))) {
    const leaves = walked.some((other) => !labels.includes(other) && graph.parentsOf(other).includes(each));
    if (each === label || known.includes(each) || leaves) answer.require('direct', [columnId(each)]);
  }

  const labelTables = labels.map(({ table }) => table);
  for (const table of new Set(walked.map(tableOf))) {
    const taken = table.columns.flatMap((each) => graph.parentsOf(each).map((parent) => parent.table));
    const joins = table.upstreams.some((each) => labelTables.includes(each) && !taken.includes(each));
    // Unspecified: whether a table counts where the walk has a gap.
    if (joins && !labelTables.includes(table.index))
      answer[gapIn(graph, walked) === false && unlisted.length === 0 ? 'require' : 'allow']('label-join', [
        tableId(table.index),
      ]);
  }

  for (const input of known) {
    const above = walk(input);
    // Unspecified: whether a forbidden input gets a lesser finding too, and whether a key's ancestors are ignored too.
    const expect =
      above.some((each) => isMarked(each) || isMarked(tableOf(each))) || isKey(input) ? 'allow' : 'require';
    if (above.some((each) => labels.includes(each))) continue;
    if (behindLabel.includes(input) && !isKey(input)) answer[expect]('label-source', [columnId(input)]);
    else {
      const shared = above.filter((each) => behindLabel.includes(each) && !isKey(each));
      for (const group of rootsOf(shared)) answer[expect]('shared-ancestor', group.map(columnId));
    }
  }

  answer.hasGap = !label || possible.length > 0 || unlisted.length > 0 || gapIn(graph, [...walked, ...behindLabel]);
  return answer;
}

export function oracle(estate: Estate) {
  const ask = (rule: typeof pii): Expected => {
    const { required, allowed, hasGap } = rule(graphOf(estate), inputsOf(estate));
    const guessed = rule(graphOf(estate), inputsOf(estate, true));
    return { required, allowed: new Set([...allowed, ...guessed.allowed]), hasGap };
  };
  return { pii: ask(pii), leakage: ask(leakage) };
}
