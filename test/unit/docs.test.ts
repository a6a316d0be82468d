import { existsSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type MarkedToken, marked } from 'marked';
import { expect, test } from 'vitest';
import { REFERENCE_FILE, referencePage } from '../../dev/reference/main.ts';
import { keysOf } from '../../dev/reference/schemas.ts';
import { createProgram } from '../../src/cli/program.ts';
import { configFileSchema } from '../../src/config/schema.ts';

const read = (path: string) => readFileSync(path, 'utf8');
const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

const pages = ['README.md', 'CHANGELOG.md', ...filesIn('docs').filter((path) => path.endsWith('.md'))];
const commands = new Map(createProgram().commands.map((command) => [command.name(), command]));
const { scripts } = JSON.parse(read('package.json'));

function tokensOf(markdown: string): MarkedToken[] {
  const tokens: MarkedToken[] = [];
  void marked.walkTokens(marked.lexer(markdown), (token) => void tokens.push(token as MarkedToken));
  return tokens;
}

/** As GitHub makes it from a heading. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-');

function resolves(link: string, from: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(from), path) : from;
  if (!existsSync(target)) return false;
  return !anchor || tokensOf(read(target)).some((token) => token.type === 'heading' && anchorOf(token.text) === anchor);
}

const linksIn = (markdown: string) =>
  tokensOf(markdown)
    .flatMap((token) => (token.type === 'link' || token.type === 'image' ? token.href : []))
    .filter((link) => !/^[a-z]+:/.test(link));

/** Without comments and quoted text. A block with no language is output, apart from its lines with a prompt. */
function commandLinesIn(markdown: string): string[] {
  return tokensOf(markdown)
    .flatMap((token) => {
      if (token.type === 'codespan')
        return commands.has(token.text.split(' -')[0]!) ? `regate ${token.text}` : token.text;
      if (token.type !== 'code') return [];
      const lines = token.text.replaceAll('\\\n', ' ').split('\n');
      return /^(sh|bash|yaml)$/.test(token.lang ?? '') ? lines : lines.filter((line) => line.startsWith('$ '));
    })
    .flatMap((line) => line.replace(/"[^"]*"|'[^']*'|(^|\s)#.*/g, ' ').split(/[|&;]/));
}

function unknownCommandsIn(markdown: string): string[] {
  return commandLinesIn(markdown).flatMap((line) => {
    const [, script] = /\bnpm run (?:-\S+ )*([\w:-]+)/.exec(line) ?? [];
    if (script) return script in scripts ? [] : `npm run ${script}`;

    const [, name, rest = ''] = /(?:^|\s)regate ([a-z][\w-]*)(.*)/.exec(line) ?? [];
    if (!name) return [];
    const known = commands.get(name)?.options.map(({ long }) => long);
    if (!known) return `regate ${name}`;
    const flags = rest.match(/(?<=\s)--[\w-]+/g) ?? [];
    return flags.filter((flag) => flag !== '--help' && !known.includes(flag)).map((flag) => `regate ${name} ${flag}`);
  });
}

test.for(pages)('every link in %s resolves', (page) => {
  expect(linksIn(read(page)).filter((link) => !resolves(link, page))).toEqual([]);
});

test.for(pages)('every command, flag and script in %s exists', (page) => {
  expect(unknownCommandsIn(read(page))).toEqual([]);
});

test('the README links to every page', () => {
  const linked = ['README.md', ...linksIn(read('README.md'))];
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});

test('every page that the code names exists', () => {
  const files = [...['src', 'workers', 'config'].flatMap(filesIn), 'action.yml', 'docker-compose.yml'];
  const named = files.flatMap((file) =>
    (read(file).match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? []).map((link) => ({ file, link })),
  );
  expect(named).not.toEqual([]);
  expect(named.filter(({ link }) => !resolves(link, 'README.md'))).toEqual([]);
});

test('these checks notice a wrong page, anchor, command, flag and script', () => {
  const markdown = [
    '| [a](docs/gone.md) | [b](docs/rules.md#gone) | [c](#gone) | [d](docs/rules.md#pii) |\n|-|-|-|-|',
    '- `regate chek`, `impact --all`, `npm run --silent gone` and `npm run demo -- --keep`',
    '```sh\nA=b npx regate check --all \\\n  --gone | jq --raw-output # regate reads --this\n```',
    '```\n$ regate status --all\nregate prints this\n```',
  ].join('\n\n');
  expect(linksIn(markdown).filter((link) => !resolves(link, 'README.md'))).toEqual([
    'docs/gone.md',
    'docs/rules.md#gone',
    '#gone',
  ]);
  expect(unknownCommandsIn(markdown)).toEqual([
    'regate chek',
    'regate impact --all',
    'npm run gone',
    'regate check --gone',
    'regate status --all',
  ]);
});

test('the reference is what `npm run reference` writes', async () => {
  expect(read(REFERENCE_FILE)).toBe(await referencePage());
});

test('every key of the configuration is described, and the manual names every variable that is read', () => {
  const keys = keysOf(configFileSchema);
  expect(keys.filter(({ description }) => !description)).toEqual([]);

  const code = filesIn('src/config').map(read).join('\n');
  const manual = pages.map(read).join('\n');
  const names = [...code.matchAll(/(?:variable\(variables, |text\()'([A-Z_]+)'/g)].map(([, name]) => name!);
  expect(names.length).toBeGreaterThan(30);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
