import { MATRIX_RESULTS } from '../../../commands/matrix/outcome.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { plural } from '../../../core/support/text.ts';
import { defineTool, modelNames, offset } from '../tool.ts';
import { pathText } from './verdicts.ts';

export const matrixTool = defineTool({
  name: 'get_leakage_matrix',
  title: 'Hold input columns against labels',
  description:
    "Holds the models' input columns against every model's label, so that a feature that leaks for another model " +
    'shows before it is reused. Lists the pairs that leak or are unknown, worst first, and only counts the rest.',
  input: mapping({ models: modelNames.describe("Only these models' inputs, still against every label."), offset }),
  async run({ models: names, offset: skipped }, judge) {
    const matrix = await judge.matrix(names);
    const { features, labels, counts, withoutLabel, withoutInputs } = matrix;
    const predictors = new Map(labels.map(({ urn, models }) => [urn, models.length]));
    const cells = MATRIX_RESULTS.filter((result) => result !== 'none-found')
      .flatMap((result) => matrix.cells.filter((cell) => cell.result === result))
      .slice(skipped)
      .map((cell) => ({
        ...cell,
        path: pathText(cell.path),
        labelPath: pathText(cell.labelPath),
        modelsWithLabel: predictors.get(cell.label),
      }));
    const tally = MATRIX_RESULTS.map((result) => `${counts[result]} ${result}`).join(', ');
    return {
      summary:
        `${plural(features.length, 'input')} against ${plural(labels.length, 'label')}: ${tally}. ` +
        'none-found says only that recorded lineage shows no link; inputs and labels that are not declared take no part.',
      data: { counts, cells, withoutLabel, withoutInputs },
    };
  },
});
