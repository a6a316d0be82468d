import { CommanderError } from 'commander';
import { vi } from 'vitest';
import { createProgram } from '../../src/cli/program.ts';
import { SetupError } from '../../src/core/support/errors.ts';
import { scratchFolder } from './gate.ts';

/** Like `regate` in cli.ts, but in this process, at a small part of the cost. One at a time. */
export async function runHere(args: string[], variables: Record<string, string> = {}) {
  const result = { code: 0, stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text, done: unknown) => {
      result[name] += String(text);
      if (typeof done === 'function') done();
      return true;
    }),
  );
  const { env } = process;
  process.env = { PATH: env.PATH, DATAHUB_SKIP_CONFIG: 'true', REGATE_STATE_DIR: scratchFolder(), ...variables };
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    result.code = Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof SetupError) result.stderr += `regate: ${error.message}\n`;
    else if (!(error instanceof CommanderError)) throw error;
    result.code = 2;
  } finally {
    process.env = env;
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
  return result;
}
