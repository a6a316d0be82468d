import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { expect, test } from 'vitest';
import { getOrCreate, reachable } from '../../src/core/support/collections.ts';

/** The two folders where the paths part. A folder's own files count apart from its subfolders. */
function foldersBetween(from: string, to: string) {
  const [a, b] = [dirname(from).split(sep), dirname(to).split(sep)];
  let shared = 0;
  while (shared < a.length && a[shared] === b[shared]) shared++;
  return [a.slice(0, shared + 1).join('/'), b.slice(0, shared + 1).join('/')] as const;
}

function foldersInCycles(imports: [from: string, to: string][]) {
  const edges = new Map<string, Set<string>>();
  for (const [from, to] of imports.map((pair) => foldersBetween(...pair)))
    if (from !== to) getOrCreate(edges, from, () => new Set()).add(to);
  const next = (folder: string) => edges.get(folder) ?? [];
  return [...edges.keys()].filter((folder) => reachable([...next(folder)], next).has(folder));
}

// The linter orders the top-level folders and forbids cycles of files, but it cannot see these.
test('no folder imports one that imports it, at any depth', () => {
  const imports = readdirSync('src', { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join('src', name))
    .flatMap((file) =>
      [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)].map(([, path]): [string, string] => [
        file,
        join(dirname(file), path!),
      ]),
    );
  expect(foldersInCycles(imports)).toEqual([]);
  expect(foldersInCycles([...imports, ['src/core/rules/rule.ts', 'src/core/rules/helpers/flow.ts']])).toEqual(
    expect.arrayContaining(['src/core/rules', 'src/core/rules/helpers']),
  );
});

test('only the store knows keys and scripts, and one file that damages a state for the tests', () => {
  const naming = ['src', 'workers', 'dev', 'test']
    .flatMap((root) => readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => join(root, name)))
    .filter((file) => /\.tsx?$/.test(file) && !file.startsWith(join('src', 'store')))
    .filter((file) => /[sS]tate\.(key|run|fields|names)\b|\{regate\}:/.test(readFileSync(file, 'utf8')));
  expect(naming).toEqual([join('dev', 'harness', 'damage.ts')]);
});
