import { wordsOf } from '../../support/text.ts';

const TEST = /\b(test|testing|holdout|hold out|heldout|held out|oos|oot|out of (sample|time))\b/;
const VALIDATION = /\b(val|valid|validation|eval|dev|cv|oof|oob|out of (fold|bag))\b/;
const TRAINING = /\b(train|training|trainset|trn|learn|insample|in sample|resubstitution)\b/;

const spaced = (metric: string): string => wordsOf(metric).join(' ');

/** Whether its name says that a metric was scored on the data that the model was fitted to. */
export function namesTrainingSet(metric: string): boolean {
  const words = spaced(metric);
  // scikit-learn's autolog calls whatever `score` is given a "post training" metric.
  return TRAINING.test(words.replace(/\b(post|after) training\b/, '')) && !TEST.test(words) && !VALIDATION.test(words);
}

/**
 * Whether the other metrics of a run show that one is a training score. Keras and Transformers log `loss` beside
 * `val_loss` or `eval_loss`, and XGBoost numbers its sets, of which the first of several is the training set by custom.
 */
export function impliesTrainingSet(metric: string, ofSameRun: Iterable<string>): boolean {
  const words = spaced(metric);
  const others = new Set([...ofSameRun].map(spaced));
  if (words.startsWith('validation 0 ')) return others.has(words.replace('0', '1'));
  const hasTwin = (prefixes: string[]): boolean => prefixes.some((prefix) => others.has(`${prefix} ${words}`));
  return (
    splitRankOf(metric) === 2 &&
    hasTwin(['val', 'validation', 'eval']) &&
    (words === 'loss' || !hasTwin(['train', 'training']))
  );
}

/** Lower for a metric that says more about new data: a test set, then a validation set, then one that names no set. */
export function splitRankOf(metric: string): number {
  const words = spaced(metric);
  if (TEST.test(words)) return 0;
  return VALIDATION.test(words) ? 1 : 2;
}
