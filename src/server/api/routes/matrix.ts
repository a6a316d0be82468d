import { z } from 'zod';
import {
  count,
  modelName,
  pageSize,
  repeatable,
  schemaVersion,
  text,
  texts,
  watcherSight,
} from '../../../commands/api/shapes.ts';
import { buildMatrix } from '../../../commands/matrix/build-matrix.ts';
import { MATRIX_RESULTS } from '../../../commands/matrix/outcome.ts';
import { findAllModels } from '../../../core/gate/find-model.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { allModels } from '../../../store/verdicts.ts';
import { CatchUp } from '../../../watcher/catch-up.ts';
import { defineRoute } from '../route.ts';

const result = z.enum(MATRIX_RESULTS);
const headings = z.array(z.object({ urn: text, models: texts }));

export const getMatrix = defineRoute({
  id: 'getMatrix',
  method: 'get',
  path: '/matrix',
  summary: 'Every input column against every label, as `regate matrix` gives it',
  need: 'read',
  query: mapping({
    model: repeatable(modelName).describe("Only these models' inputs, still against every label."),
    labels: z
      .enum(['all', 'own'])
      .default('all')
      .describe("`own` takes only the named models' labels, which in a large fleet is far quicker."),
    limit: pageSize(10_000, 50_000).describe('The most cells to list. The mildest are left out first.'),
  }),
  answer: z.object({
    schemaVersion,
    watcher: watcherSight,
    features: headings,
    labels: headings,
    withoutLabel: texts,
    withoutInputs: texts,
    counts: z.record(result, count),
    omitted: count,
    cells: z.array(
      z.object({
        feature: text,
        label: text,
        result,
        subject: text.optional(),
        path: texts.optional(),
        labelPath: texts.optional(),
      }),
    ),
  }),
  async handle({ query: { model: written = [], labels, limit }, watcher: view, signal }) {
    const watcher = await new CatchUp(view.state, signal).facts();
    return view.inTurn(signal, async () => {
      const [{ policy }, models] = await Promise.all([view.policy(), allModels(view.state)]);
      const catalog = view.catalog(signal);
      const { versions: names } = await findAllModels({ catalog, policy }, models, written);
      return {
        ...(await buildMatrix({
          catalog,
          models: labels === 'own' && names.length > 0 ? names : models,
          policy,
          names,
          limit,
        })),
        watcher: { ...watcher, withheld: await view.withheld() },
      };
    });
  },
});
