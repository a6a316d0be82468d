import { z } from 'zod';
import { withMemory } from '../../../commands/common/open-catalog.ts';
import { suggestDeclarations } from '../../../commands/declare/candidates.ts';
import { mapping } from '../../../core/support/schemas.ts';
import { plural } from '../../../core/support/text.ts';
import { REFERENCE_FORMS, parseReference } from '../../../core/urn/reference.ts';
import { defineTool, modelName } from '../tool.ts';

const table = z
  .string()
  .max(1000)
  .transform((text, context) => {
    const reference = parseReference(text);
    if (!reference) context.addIssue({ code: 'custom', message: `expected ${REFERENCE_FORMS}` });
    return reference ?? z.NEVER;
  });

export const suggestTool = defineTool({
  name: 'suggest_declarations',
  title: "Suggest a model's inputs and label",
  description:
    'Lists candidates for the columns that a model reads and the one that it predicts, strongest first, with the ' +
    'reasons. They are guesses from names and signatures, and nothing is recorded.',
  input: mapping({
    model: modelName,
    tables: z.array(table).max(20).default([]).describe('More tables to look in: dataset URNs, or platform:name.'),
  }),
  async run({ model: name, tables: more }, judge) {
    const opened = await judge.open();
    const request = {
      ...withMemory(opened),
      models: opened.catalog.models(),
      name,
      tables: more,
      schemas: opened.schemas,
    };
    const { model, labels, inputs, unmatched, tables } = await suggestDeclarations(request);
    return {
      summary:
        `${plural(inputs.length, 'candidate')} for inputs and ${labels.length} for the label. They are guesses: ` +
        'confirm them from the training code or with the user, who can record them with `regate declare`.',
      data: { model, labels, inputs, unmatched, tables },
    };
  },
});
