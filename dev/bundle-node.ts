import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';

/**
 * Builds the command, the library and the GitHub Action of a checkout into its `dist`. Node takes longer to find and
 * link several hundred modules than a short `check` takes to run, so regate's own are joined. Dependencies stay apart.
 */
export async function bundleForNode(root: string): Promise<void> {
  await rm(join(root, 'dist/chunks'), { recursive: true, force: true });
  await build({
    absWorkingDir: root,
    entryPoints: ['src/cli/main.ts', 'src/index.ts', 'src/cli/github/action.ts'],
    outdir: 'dist',
    outbase: '.',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    logLevel: 'warning',
  });
}
