import { wordsOf } from '../../support/text.ts';

type Direction = 'higher' | 'lower';

const HIGHER =
  /\b(acc|accuracy|auc|aucpr|auroc|auprc|prauc|rocauc|au roc|au prc|f 1|f 2|fbeta|f score|precision|recall|sensitivity|specificity|r 2|r squared|explained variance|mcc|matthews|kappa|gini|ndcg|mrr|m ?ap|iou|dice|jaccard|bleu|rouge|rougel|silhouette|hit rate)\b/;
const LOWER =
  /\b(loss|logloss|mlogloss|error|err|mse|rmse|msle|rmsle|mae|mape|smape|wape|mase|brier|perplexity|cross entropy|crossentropy|deviance|wer|cer|fpr|fnr|false positive rate|false negative rate)\b/;
/** What autolog calls an estimator's own `score`, and LightGBM's names for the absolute and the squared error. */
const ESTIMATOR_SCORE = /\b(classifier|regressor|regression|pipeline|svc|svr|cv) score\b/;
const NORM_OF_A_SET = /^(valid|validation|val|eval|test)( \d+)? l [12]$/;
/** These make a number about a metric, or a setting of one, rather than the metric. */
const NOT_THE_METRIC =
  /\b(std|stdev|stddev|sd|var|ci|threshold|weight|scale|time|seconds|count|samples|support|epoch|step|iteration|diff|delta|gap|drop|reduction|improvement|change)\b/;

/** Which way is better, for the metrics that have a common name. scikit-learn's `neg_` turns a loss around. */
export function directionOf(metric: string): Direction | undefined {
  const words = wordsOf(metric).join(' ');
  const [isHigher, isLower] = [
    HIGHER.test(words) || ESTIMATOR_SCORE.test(words),
    LOWER.test(words) || NORM_OF_A_SET.test(words),
  ];
  if (isHigher === isLower || NOT_THE_METRIC.test(words)) return undefined;
  return isHigher || /\bneg\b/.test(words) ? 'higher' : 'lower';
}
