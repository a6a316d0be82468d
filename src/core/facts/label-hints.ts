import { compareText } from '../support/collections.ts';
import { wordsOf } from '../support/text.ts';

export type LabelHint = [key: string, value: string];

const COLUMN = '(col|cols|column|columns|field|name|var|variable|feature|attr|attribute|key)';
/** `target`, `label_col`, Spark's `labelCol`, H2O's `response_column`; not `target_encoding` or `label_smoothing`. */
const LABEL_KEY = new RegExp(
  `^((target|label|outcome|y)( ${COLUMN}){0,2}|(response|dependent)( ${COLUMN}){1,2}|(col|column) (target|label))$`,
);
const MAX_VALUE_LENGTH = 300;

/** Of a run's parameters or tags, those that say which column is the label. The others may be secrets, and are dropped. */
export function labelHintsIn(entries: readonly { key: string; value?: string }[]): LabelHint[] {
  return entries
    .flatMap(({ key, value = '' }): LabelHint[] => {
      // A nested configuration is logged with its path, as in `data.target`.
      const words = wordsOf(key.split(/[./]/).at(-1) ?? '').join(' ');
      const text = value.trim();
      return LABEL_KEY.test(words) && text !== '' && text.length <= MAX_VALUE_LENGTH ? [[key, text]] : [];
    })
    .sort(([a], [b]) => compareText(a, b));
}
