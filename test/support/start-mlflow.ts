import type { TestProject } from 'vitest/node';
import { mlflowPython, startMlflow } from '../../dev/services/mlflow.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    mlflow: { url: string; variables: Record<string, string>; python: string };
  }
}

export default async function start(project: TestProject): Promise<() => Promise<void>> {
  const environment = await mlflowPython();
  const server = await startMlflow(environment);
  project.provide('mlflow', { url: server.url, variables: server.variables, python: environment.python });
  return () => server.stop();
}
