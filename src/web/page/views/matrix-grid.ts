import type { Matrix, MatrixCell, MatrixHeading } from '../../../commands/matrix/build-matrix.ts';
import { MATRIX_RESULTS, isLeak } from '../../../commands/matrix/outcome.ts';
import { wordsTest } from '../../../core/support/text.ts';
import { shortName } from '../../../core/urn/urn.ts';

export interface MatrixGrid {
  /** Those with a leak that some model has today first, and then by their worst result. */
  features: MatrixHeading[];
  labels: MatrixHeading[];
  /** Undefined for a cell that the answer left out. */
  cellAt: (feature: string, label: string) => MatrixCell | undefined;
}

export function gridOf({ features, labels, cells }: Matrix): MatrixGrid {
  const byPair = new Map(cells.map((cell) => [`${cell.feature}\n${cell.label}`, cell]));
  const [readers, predictors] = [features, labels].map((all) => new Map(all.map((each) => [each.urn, each])));
  const ranks = cells.map((cell) => {
    const [feature, label] = [readers?.get(cell.feature), predictors?.get(cell.label)];
    const isInUse = isLeak(cell.result) && feature && label && modelsWith(feature, label).length > 0;
    return { cell, rank: MATRIX_RESULTS.indexOf(cell.result) - (isInUse ? MATRIX_RESULTS.length : 0) };
  });
  const worstFirst = (headings: MatrixHeading[], side: 'feature' | 'label'): MatrixHeading[] => {
    const worst = new Map<string, number>();
    const rankOf = (urn: string): number => worst.get(urn) ?? MATRIX_RESULTS.length;
    for (const { cell, rank } of ranks) worst.set(cell[side], Math.min(rankOf(cell[side]), rank));
    return headings.toSorted((a, b) => rankOf(a.urn) - rankOf(b.urn));
  };
  return {
    features: worstFirst(features, 'feature'),
    labels: worstFirst(labels, 'label'),
    cellAt: (feature, label) => byPair.get(`${feature}\n${label}`),
  };
}

/** The models that both read this input and predict this label. */
export function modelsWith(feature: MatrixHeading, label: MatrixHeading): string[] {
  return feature.models.filter((model) => label.models.includes(model));
}

/** The inputs whose names hold the words, against every label. If none does, every input against such labels. */
export function searched({ features, labels }: MatrixGrid, words: string): Pick<MatrixGrid, 'features' | 'labels'> {
  const hasWords = wordsTest(words);
  const matching = (all: MatrixHeading[]): MatrixHeading[] => all.filter(({ urn }) => hasWords(() => shortName(urn)));
  const inputs = matching(features);
  return inputs.length > 0 ? { features: inputs, labels } : { features, labels: matching(labels) };
}
