import { printable } from '../../../core/support/text.ts';
import { entityTypeOf, environmentOf, keyPartsOf, nameOf, platformOf } from '../../../core/urn/urn.ts';

const NOUNS: Partial<Record<string, string>> = {
  mlModel: 'model',
  mlFeature: 'feature',
  mlPrimaryKey: 'key',
  mlModelDeployment: 'deployment',
  dataJob: 'job',
  dataProcessInstance: 'run',
};

const WIDE =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Extended_Pictographic}\uff00-\uff60]/u;
const graphemes = new Intl.Segmenter('en');

/** The part of a name that tells an entity from its neighbours, and where it lives. */
export function labelOf(urn: string): { title: string; context: string } {
  const [type, name, platform] = [entityTypeOf(urn), nameOf(urn), platformOf(urn)];
  const environment = environmentOf(urn) ?? 'PROD';
  const [, folder, leaf] =
    ((type === 'dataset' || type === 'dataJob') && /^(.+)[./]([^./]+)$/s.exec(name.replace(/\/+$/, ''))) || [];
  // The end of a file's name is its format.
  const isFile = leaf !== undefined && /^(csv|tsv|json|jsonl|parquet|avro|orc|gz|py|sql)$/i.test(leaf);
  const [flow = ''] = keyPartsOf(urn);
  const context = [
    type === 'dataset' ? undefined : (NOUNS[type] ?? type),
    platform,
    environment === 'PROD' ? undefined : environment,
    isFile || type === 'dataJob' ? undefined : folder?.split(/[./]/).at(-1),
    type === 'dataJob' ? nameOf(flow).split('.').at(-1) : undefined,
    type === 'mlFeature' ? flow : undefined,
  ];
  const title = isFile ? name.slice(name.lastIndexOf('/') + 1) : (leaf ?? name);
  return { title, context: context.filter(Boolean).join(' · ') };
}

/** Fits a number of cells of a fixed-width font, keeping both ends: names in a catalog often differ only in their last letters. */
export function shorten(text: string, cells: number): string {
  const plain = printable(text);
  if (plain.length <= cells && !WIDE.test(plain)) return plain;
  const ends = plain.length > 400 ? plain.slice(0, 200) + plain.slice(-200) : plain;
  const letters = [...graphemes.segment(ends)].map(({ segment }) => segment);
  const take = (some: string[], room: number): string[] => {
    let used = 0;
    return some.filter((letter) => (used += WIDE.test(letter) ? 2 : 1) <= room);
  };
  if (take(letters, cells).length === letters.length && ends === plain) return plain;
  const tail = Math.floor((cells - 1) / 2);
  return [...take(letters, cells - 1 - tail), '…', ...take(letters.toReversed(), tail).reverse()].join('');
}
