import { datahubPython } from './environment.ts';

await datahubPython();
