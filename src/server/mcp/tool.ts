import { z } from 'zod';
import type { Answer } from './guard.ts';
import type { Judge } from './judge.ts';

/** No argument of a tool is ever a path: the files are those of the command line. */
export interface Tool<Input = unknown> {
  name: string;
  title: string;
  description: string;
  input: z.ZodType<Input>;
  run(input: Input, judge: Judge): Promise<Answer>;
}

export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}

export const modelName = z.string().min(1).max(1000).describe("A model's URN, or an unambiguous name.");
export const modelNames = z.array(modelName).max(50).default([]);
export const offset = z.int().min(0).default(0).describe('How many to skip, to see those that were left out for size.');
