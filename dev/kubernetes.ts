import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { helm } from './services/helm.ts';

export const CHART = fileURLToPath(new URL('../config/helm', import.meta.url));
export const EXAMPLE_FILE = fileURLToPath(new URL('../config/kubernetes.yaml', import.meta.url));

const HEADER = `# regate beside DataHub's Helm charts, in their namespace. docs/running.md says what it needs.
# It is the chart in config/helm with its defaults, as \`npm run kubernetes\` renders it.
`;

export async function kubernetesExample(): Promise<string> {
  const documents = (await helm('template', 'regate', CHART)).split(/^---\n/m);
  // Each release of Helm spaces its output a little differently.
  const bare = documents.map((text) => text.replace(/^# Source: .*\n/m, '').trim()).filter(Boolean);
  return format(HEADER + bare.join('\n---\n'), { ...(await resolveConfig(EXAMPLE_FILE)), filepath: EXAMPLE_FILE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await writeFile(EXAMPLE_FILE, await kubernetesExample());
