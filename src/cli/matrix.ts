import { type Command, InvalidArgumentError } from 'commander';
import { type CatalogOptions, openCatalog, withMemory } from '../commands/common/open-catalog.ts';
import { DEFAULT_CELL_LIMIT, buildMatrix } from '../commands/matrix/build-matrix.ts';
import { MATRIX_FORMATS, type MatrixFormat, formatMatrix } from '../commands/matrix/text.ts';
import { plural } from '../core/support/text.ts';
import { formatOption, withCatalogOptions } from './options.ts';
import { print, warn, withProgress } from './output.ts';

/** Much more would not fit in one string of JSON. */
const HIGHEST_LIMIT = 500_000;

interface Flags extends CatalogOptions {
  format: MatrixFormat;
  limit: number;
}

export function addMatrixCommand(program: Command): void {
  withCatalogOptions(program.command('matrix'))
    .description('compare every input column with every label, to see where it would leak')
    .argument('[model...]', "only these models' inputs, still against every label")
    .addOption(formatOption(MATRIX_FORMATS))
    .option('--limit <cells>', 'the most cells to list, worst first', cellCount, DEFAULT_CELL_LIMIT)
    .addHelpText('after', '\nExit codes: 0 whatever the cells say, 2 no matrix was made.')
    .action(async (names: string[], { format, limit, ...options }: Flags) => {
      const opened = await openCatalog(options, warn);
      const matrix = await withProgress('Walking models', (onProgress) =>
        buildMatrix({ ...withMemory(opened), models: opened.catalog.models(), names, limit, onProgress }),
      );

      await print(formatMatrix(matrix, format));
      if (matrix.omitted > 0)
        warn(
          `Left out the ${plural(matrix.omitted, 'cell')} with the mildest results; raise --limit, or name a model.`,
        );
      if (format === 'csv' && matrix.labels.length === 0) warn('No model declares a label, so there are no cells.');
    });
}

function cellCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > HIGHEST_LIMIT)
    throw new InvalidArgumentError(`Expected a whole number from 1 to ${HIGHEST_LIMIT}.`);
  return Number(text);
}
