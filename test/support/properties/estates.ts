// Random estates as abstract column graphs. `style` only says how to write one down, so the oracle never reads it.
import fc from 'fast-check';

/** Every table has the same names, so that a join by name where none is allowed gives a wrong answer. */
export const NAMES = ['amount', 'email', 'score', 'user_id'] as const;
const FORBIDDEN = ['is_target', 'post_outcome', 'post_prediction'] as const;
const MAX_TABLES = 6;

/** Mostly the first choice, which is also what a failing case shrinks to. */
const mostly = <const T>(weight: number, usual: T, ...others: T[]) =>
  fc.nat(weight + others.length - 1).map((n) => (n < weight ? usual : others[n - weight]!));
const oneIn = (n: number) => mostly<boolean>(n - 1, false, true);
const anyOf = fc.constantFrom;

const mark = (weight: number) =>
  mostly<'pii' | 'non-pii' | (typeof FORBIDDEN)[number] | undefined>(
    weight,
    undefined,
    ...Array.from({ length: 7 }, () => 'pii' as const),
    'non-pii',
    ...FORBIDDEN,
  );
const markStyle = { markAs: anyOf('tag', 'term'), markOnDbt: oneIn(2) };
const drawnPlace = fc.record({ table: fc.nat(59), name: anyOf(...NAMES) });

const drawnColumn = fc.record({
  sources: fc.array(drawnPlace, { maxLength: 2 }),
  loopsBack: oneIn(6),
  unstated: oneIn(16),
  missing: oneIn(40),
  mark: mark(70),
  key: oneIn(10),
  style: fc.record({ ...markStyle, markIn: anyOf('schema', 'editable', 'entity') }),
});

const drawnTable = fc.record({
  kind: mostly<'derived' | 'copy' | 'source'>(5, 'derived', 'copy', 'source'),
  copyOf: fc.nat(59),
  view: oneIn(15),
  hasDbt: oneIn(3),
  dbtModelAtEnd: oneIn(6),
  noSchema: oneIn(30),
  mark: mark(70),
  columns: fc.tuple(...NAMES.map(() => drawnColumn)),
  style: fc.record({
    ...markStyle,
    lineageOn: mostly<'table' | 'job' | 'job edges'>(3, 'table', 'job', 'job edges'),
    keysAs: anyOf('isPartOfKey', 'primaryKeys'),
    v2: oneIn(4),
    upperInLineage: oneIn(5),
    upperOnDbt: oneIn(2),
    linkOn: anyOf('both', 'dbt', 'warehouse'),
    schemaOn: mostly<'both' | 'dbt' | 'warehouse'>(4, 'both', 'dbt', 'warehouse'),
    namedByDbt: oneIn(2),
    siblingColumnLineage: oneIn(2),
  }),
});

const drawnEstate = fc.record({
  tables: fc.array(drawnTable, { minLength: 1, maxLength: MAX_TABLES, size: 'max' }),
  reference: mostly<'none' | 'bare' | 'with schema'>(8, 'none', 'bare', 'with schema'),
  declaredIn: anyOf('properties', 'policy', undefined, undefined),
  declared: fc.array(fc.tuple(drawnPlace, oneIn(5)), { minLength: 1, maxLength: 2 }),
  reads: fc.array(
    fc.record({
      place: drawnPlace,
      via: anyOf('source_column', 'job fields', 'feature name', 'feature', 'job', 'run', 'training data'),
    }),
    { minLength: 1, maxLength: 2 },
  ),
  signature: oneIn(2),
  readsLabelSource: oneIn(3),
  label: fc.option(drawnPlace, { freq: 6, nil: undefined }),
  style: fc.record({ labelIn: anyOf('properties', 'policy'), shortNames: oneIn(2) }),
});

type Drawn<A> = A extends fc.Arbitrary<infer T> ? T : never;
export type Mark = Drawn<ReturnType<typeof mark>>;

export interface Place {
  table: number;
  name: string;
}

export interface Column extends Place {
  /** Empty where lineage states that there is no source, undefined where it says nothing. */
  sources: Place[] | undefined;
  inSchema: boolean;
  mark: Mark;
  key: boolean;
  style: Drawn<typeof drawnColumn>['style'];
}

export interface Table {
  index: number;
  kind: 'source' | 'derived' | 'copy' | 'reference';
  upstreams: number[];
  view: boolean;
  dbt: 'source' | 'model' | undefined;
  hasSchema: boolean;
  mark: Mark;
  columns: Column[];
  style: Drawn<typeof drawnTable>['style'];
}

/** A way in which the catalog ties the model to a table. Only some ways name the column. */
export type Read = Place & { via: Drawn<typeof drawnEstate>['reads'][number]['via'] };

export interface Estate {
  tables: Table[];
  declared: { in: 'properties' | 'policy'; columns: Place[]; tables: number[] } | undefined;
  reads: Read[];
  signature: string | undefined;
  label: Place | undefined;
  style: Drawn<typeof drawnEstate>['style'];
}

export const isForbidden = (each: Mark) => FORBIDDEN.some((name) => name === each);

/** Data flows from higher tables to lower ones, but for the columns that loop back. */
function tableFrom(drawn: Drawn<typeof drawnTable>, index: number, count: number): Table {
  const above = (n: number) => index + 1 + (n % (count - index - 1));
  const kind = index === count - 1 ? 'source' : drawn.kind;
  const columns = drawn.columns.map((each, i): Column => {
    const inSchema = !drawn.noSchema && !each.missing;
    const sources = each.sources.map(({ table, name }, n) => ({
      table: each.loopsBack && n === 0 ? table % (index + 1) : above(table),
      name,
    }));
    return {
      table: index,
      name: NAMES[i]!,
      sources: kind === 'derived' && !each.unstated ? sources : undefined,
      inSchema,
      mark: inSchema ? each.mark : undefined,
      key: inSchema && each.key,
      style: each.style,
    };
  });
  const named = columns.flatMap(({ sources = [] }) => sources.map(({ table }) => table));
  const upstreams = kind === 'source' ? [] : [...new Set([...named, above(drawn.copyOf)])];
  const dbtRole = kind === 'source' && !drawn.dbtModelAtEnd ? 'source' : 'model';
  const dbt = drawn.hasDbt && kind !== 'copy' ? dbtRole : undefined;
  const { view, mark: tableMark, style } = drawn;
  return { index, kind, upstreams, view, dbt, hasSchema: !drawn.noSchema, mark: tableMark, columns, style };
}

function referenceTo(real: Table, index: number, hasSchema: boolean): Table {
  const blank = { table: index, sources: undefined, inSchema: hasSchema, mark: undefined, key: false };
  return {
    index,
    kind: 'reference',
    upstreams: [real.index],
    view: false,
    dbt: undefined,
    hasSchema,
    mark: undefined,
    columns: real.columns.map((each) => ({ ...each, ...blank })),
    style: { ...real.style, v2: false },
  };
}

function estateFrom(drawn: Drawn<typeof drawnEstate>): Estate {
  const count = drawn.tables.length;
  const tables = drawn.tables.map((each, index) => tableFrom(each, index, count));
  // Models read the lower tables, which have the longer walks.
  const low = ({ table, name }: Place) => ({ table: table % Math.min(count, 3), name });
  const label = drawn.label && { table: drawn.label.table % count, name: drawn.label.name };
  // Chance alone seldom has a model read what its label is computed from.
  const labelSource = label && tables[label.table]!.columns.find(({ name }) => name === label.name)!.sources?.[0];
  const input = (place: Place, i: number) => (i === 0 && drawn.readsLabelSource && labelSource) || low(place);
  const reads = drawn.reads
    .map(({ place, via }, i): Read => ({ ...input(place, i), via }))
    .filter((each, i, all) => all.findIndex(({ table }) => table === each.table) === i);
  const declared = drawn.declared.map(([place, whole], i) => ({ ...input(place, i), whole }));

  if (drawn.reference !== 'none') {
    tables.push(referenceTo(tables[reads[0]!.table]!, count, drawn.reference === 'with schema'));
    for (const each of declared) if (each.table === reads[0]!.table) each.table = count;
    reads[0] = { ...reads[0]!, table: count, via: 'run' };
  }

  return {
    tables,
    declared: drawn.declaredIn && {
      in: drawn.declaredIn,
      columns: declared.filter(({ whole }) => !whole).map(({ table, name }) => ({ table, name })),
      tables: declared.filter(({ whole }) => whole).map(({ table }) => table),
    },
    reads,
    signature: drawn.signature && reads.length === 1 && reads[0]!.via === 'run' ? reads[0]!.name : undefined,
    label,
    style: drawn.style,
  };
}

export const estates = fc.noBias(drawnEstate).map(estateFrom);
