import { pathToFileURL } from 'node:url';
import type { CustomRuleFunction } from '../../core/rules/custom/module-api.ts';
import { digestOf } from '../../core/support/digest.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { readTextFile } from '../../util/text-file.ts';

export async function digestOfModule(path: string): Promise<string> {
  return digestOf(await readTextFile(path));
}

/** Code never travels through Redis. Each worker imports its own copy, and only if that is the one that was published. */
export async function importRuleModule(path: string, digest: string | undefined): Promise<CustomRuleFunction> {
  if ((await digestOfModule(path)) !== digest)
    throw new SetupError(`${path} is not the file that the policy was loaded with.`);
  // Node keeps a module for good, so another version needs another URL.
  const module = (await import(`${pathToFileURL(path).href}?${digest}`).catch((error: unknown) => {
    throw new SetupError(`Cannot load the rule ${path}: ${reasonOf(error)}.`);
  })) as { default?: unknown };
  if (typeof module.default !== 'function') throw new SetupError(`${path} must have a function as its default export.`);
  return module.default as CustomRuleFunction;
}
