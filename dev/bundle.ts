// Bundles what runs in Node, and into dist/browser what runs in a browser: the live page, and the script of the offline report.
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import { bundleForNode } from './bundle-node.ts';

await bundleForNode(process.cwd());

const { outputFiles, metafile } = await build({
  entryPoints: { page: 'src/web/page/main.tsx', report: 'src/web/report/browser/main.tsx' },
  outdir: 'dist/browser',
  bundle: true,
  minify: true,
  target: ['es2023', 'chrome120', 'firefox121', 'safari17.2'],
  metafile: true,
  write: false,
  logLevel: 'warning',
});

/** The licences ask for their notice to go with every copy, and few packages carry it in their source. */
function licencesOf(inputs: readonly string[]): string {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (!licence) throw new Error(`${folder} has no licence file to bundle.`);
    const text = readFileSync(join(folder, licence), 'utf8').replaceAll('\r', '').trim();
    return `/*! ${folder.replace(/^.*node_modules\//, '')}\n${text}\n*/\n`;
  });
  return notices.join('');
}

for (const { path, text } of outputFiles) {
  const { inputs } = metafile.outputs[relative('.', path).replaceAll('\\', '/')]!;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text + licencesOf(Object.keys(inputs)));
}
