import { mlflowPython } from '../services/mlflow.ts';
import { datahubPython } from './environment.ts';

await Promise.all([datahubPython(), mlflowPython()]);
