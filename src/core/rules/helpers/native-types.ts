/** A native type, without the differences in how platforms and connectors write it. */
interface NativeType {
  name: string;
  /** A length, or a precision and a scale. */
  sizes: number[];
  isUnsigned: boolean;
  /** All of it, for the types that are only ever equal or not. */
  text: string;
}

/** The bits of each integer type. `int8` counts bytes in PostgreSQL and bits elsewhere, so it is not here. */
const INTEGER_BITS: [RegExp, number][] = [
  [/^(tinyint|byteint|byte)$/, 8],
  [/^(smallint|short|int2|int16|smallserial)$/, 16],
  [/^mediumint$/, 24],
  [/^(int|integer|int4|int32|serial)$/, 32],
  [/^(bigint|biginteger|long|int64|bigserial)$/, 64],
  [/^(hugeint|largeint|int128)$/, 128],
];
const SINGLE = /^(real|float4|float32)$/;
const DOUBLE = /^(double|doubleprecision|float8|float64)$/;
const DECIMAL = /^(decimal|dec|numeric|number|bignumeric|bigdecimal)$/;
const TEXT = /^(n?(var)?char2?|character(varying)?|bpchar|(fixed)?string|(n|tiny|medium|long)?text|n?clob)$/;
const BYTES = /^((var)?binary|bytes|bytea|(tiny|medium|long)?blob)$/;
/** These have a limit of their own when they are given no size. */
const IMPLIED_LENGTHS = new Map([
  ...['char', 'nchar', 'character'].map((name) => [name, 1] as const),
  ...['tinytext', 'tinyblob'].map((name) => [name, 255] as const),
]);
const SYNONYMS: [RegExp, string][] = [
  [/^bool$/, 'boolean'],
  [/^timestamp(withouttimezone|ntz)$/, 'timestamp'],
  [/^timestampwithtimezone$/, 'timestamptz'],
  [/^timewithouttimezone$/, 'time'],
  [/^timewithtimezone$/, 'timetz'],
];

/** Whether every value of one native type is the same value in another: a wider type, or another name for it. */
export function holdsEveryValue(before: string, after: string): boolean {
  const [from, to] = [parse(before), parse(after)];
  if (from.text === to.text) return true;
  const both = (names: RegExp): boolean => names.test(from.name) && names.test(to.name);

  const [fromItem, toItem] = [from, to].map(({ text }) => /^(?:array|list)[<(](.+)[>)]$/.exec(text)?.[1]);
  if (fromItem && toItem) return holdsEveryValue(fromItem, toItem);
  if (both(/^(enum|set)$/)) return labelsOf(before).every((label) => labelsOf(after).includes(label));
  if (both(TEXT) || both(BYTES)) return lengthOf(from) <= lengthOf(to);
  if (both(DECIMAL)) return holdsDecimal(from, to);
  // A plain `float` is single on some platforms and double on others.
  if (SINGLE.test(from.name)) return SINGLE.test(to.name) || DOUBLE.test(to.name) || to.name === 'float';
  if (from.name === 'float' || DOUBLE.test(from.name)) return DOUBLE.test(to.name);
  if (bitsOf(from, to) !== undefined) return holdsInteger(from, to);
  // For a time, the size is its number of decimals.
  const [was, is] = [from.sizes[0], to.sizes[0]];
  return (
    from.name === to.name && /time|boolean/.test(from.name) && (was === undefined || is === undefined || was <= is)
  );
}

function parse(nativeType: string): NativeType {
  const text = nativeType
    .toLowerCase()
    .replace(/\s+(collate|character set)\s.*$/, '')
    .replace(/\s+/g, '')
    // ClickHouse says in the type how a column is stored.
    .replace(/^lowcardinality\((.*)\)$/, '$1')
    .replace(/^nullable\((.*)\)$/, '$1');
  const written = text.replace(/\(.*\)|unsigned|zerofill|_/g, '');
  const name = written.replace(/^u(?=int)/, '');
  return {
    name: SYNONYMS.find(([names]) => names.test(name))?.[1] ?? name,
    sizes: (/\(([^()]*)\)/.exec(text)?.[1]?.match(/(?<=^|,|length=|precision=|scale=)\d+/g) ?? []).map(Number),
    isUnsigned: name !== written || /unsigned(?!=false)/.test(text),
    text,
  };
}

function labelsOf(nativeType: string): string[] {
  return nativeType.match(/'[^']*'/g) ?? [];
}

function lengthOf({ name, sizes }: NativeType): number {
  return sizes[0] ?? IMPLIED_LENGTHS.get(name) ?? Infinity;
}

/** No digit may be lost on either side of the point. With no size, `numeric` has no limit and the others have no decimals. */
function holdsDecimal(from: NativeType, to: NativeType): boolean {
  const [[precision, scale = 0], [newPrecision, newScale = 0]] = [from.sizes, to.sizes];
  if (newPrecision === undefined)
    return to.name.startsWith('big') || (to.name === 'numeric' && !from.name.startsWith('big'));
  return precision !== undefined && scale <= newScale && precision - scale <= newPrecision - newScale;
}

/** The other type shows which way of naming integers the platform has. */
function bitsOf({ name, isUnsigned }: NativeType, other: NativeType): number | undefined {
  if (name === 'int8') return isUnsigned || /^int(16|32|64|128)$/.test(other.name) ? 8 : 64;
  return INTEGER_BITS.find(([names]) => names.test(name))?.[1];
}

function holdsInteger(from: NativeType, to: NativeType): boolean {
  const magnitudeOf = (type: NativeType, other: NativeType): number =>
    (bitsOf(type, other) ?? NaN) - Number(!type.isUnsigned);
  const magnitude = magnitudeOf(from, to);
  if (DECIMAL.test(to.name)) {
    const [precision = to.name === 'decimal' ? 10 : Infinity, scale = 0] = to.sizes;
    return precision - scale >= Math.ceil(magnitude * Math.log10(2));
  }
  if (DOUBLE.test(to.name)) return magnitude <= 53;
  return (from.isUnsigned || !to.isUnsigned) && magnitude <= magnitudeOf(to, from);
}
