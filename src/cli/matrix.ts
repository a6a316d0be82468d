import { type Command, InvalidArgumentError } from 'commander';
import { DEFAULT_CELL_LIMIT, buildMatrix } from '../gate/matrix/build-matrix.ts';
import { type CatalogOptions, openCatalog, withMemory } from '../commands/open-catalog.ts';
import { MATRIX_FORMATS, type MatrixFormat, formatMatrix } from '../reports/matrix.ts';
import { Progress } from '../support/progress.ts';
import { plural } from '../support/text.ts';
import { choice, withCatalogOptions } from './options.ts';
import { print, warn } from './output.ts';

/** Much more would not fit in one string of JSON. */
const HIGHEST_LIMIT = 500_000;

interface Flags extends CatalogOptions {
  format: MatrixFormat;
  limit: number;
}

export function addMatrixCommand(program: Command): void {
  withCatalogOptions(program.command('matrix'))
    .description('hold every input column against every label, to see where it would leak')
    .argument('[model...]', "only these models' inputs, still against every label")
    .option('--format <format>', MATRIX_FORMATS.join(', '), choice(MATRIX_FORMATS), 'text')
    .option('--limit <cells>', 'the most cells to list, worst first', cellCount, DEFAULT_CELL_LIMIT)
    .action(async (names: string[], { format, limit, ...options }: Flags) => {
      const opened = await openCatalog(options, warn);
      const progress = new Progress(process.stderr, (line) => process.stderr.write(`${line}\n`));
      const matrix = await buildMatrix({
        ...withMemory(opened),
        models: opened.catalog.models(),
        names,
        limit,
        onProgress: (done, total) => progress.show('Walking models', done, total),
      }).finally(() => progress.end());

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
