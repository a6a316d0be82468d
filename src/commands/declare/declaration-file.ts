import { z } from 'zod';
import { flattenSettings } from '../../core/facts/deployment-settings.ts';
import { declaredLabel, declaredName } from '../../core/policy/policy.ts';
import { mapping, oneOrMany, word } from '../../core/support/schemas.ts';
import { entityTypeOf } from '../../core/urn/urn.ts';
import { readYamlFile } from '../../util/yaml-file.ts';

const urnOf = (...types: string[]): z.ZodType<string> =>
  z
    .string()
    .trim()
    .refine((urn) => types.includes(entityTypeOf(urn)), `expected a URN of the type ${types.join(' or ')}`);

const some = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  oneOrMany(item).refine((items) => items.length > 0, 'must not be empty');

/** The keys of a declaration file, which the flags and the library share. */
export const declarationShape = {
  model: word.optional(),
  inputs: some(declaredName).optional(),
  label: declaredLabel.optional(),
  features: some(urnOf('mlFeature')).optional(),
  trainingRun: urnOf('dataProcessInstance', 'dataJob').optional(),
  deployments: some(urnOf('mlModelDeployment')).optional(),
  deploymentSettings: z
    .record(z.string(), z.unknown())
    .refine((settings) => Object.keys(flattenSettings(settings)).length > 0, 'must not be empty')
    .optional(),
};

const declarationFile = mapping(declarationShape).refine((keys) => Object.keys(keys).length > 0, 'the file is empty');

export type WrittenDeclaration = z.output<typeof declarationFile>;

/** YAML, or JSON. */
export async function readDeclarationFile(path: string): Promise<WrittenDeclaration> {
  return (await readYamlFile(path)).parse(declarationFile);
}
