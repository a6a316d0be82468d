// Writes docs/reference.md from the definitions that parse the flags, validate the files and serve the routes.
import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Command, Option } from 'commander';
import { format, resolveConfig } from 'prettier';
import type { z } from 'zod';
import { createProgram } from '../../src/cli/program.ts';
import * as shapes from '../../src/commands/api/shapes.ts';
import { configFileSchema } from '../../src/config/schema.ts';
import { policySchema } from '../../src/core/policy/policy.ts';
import { BUILT_IN_RULES } from '../../src/core/rules/built-in/index.ts';
import { groupBy } from '../../src/core/support/collections.ts';
import { ROUTES } from '../../src/server/api/routes/index.ts';
import { keysOf, shapeOf } from './schemas.ts';

export const REFERENCE_FILE = fileURLToPath(new URL('../../docs/reference.md', import.meta.url));

/** A flag that so many commands have is described once. */
const SHARED_FROM = 2;
const ROLES = { none: '', read: 'viewer', change: 'approver', approve: 'approver, by name' };

const code = (text: string | undefined): string => (text ? `\`${text}\`` : '');

function table(headings: readonly string[], rows: readonly (readonly (string | undefined)[])[]): string {
  const lines = [headings, headings.map(() => '-'), ...rows];
  return lines.map((cells) => `| ${cells.map((cell = '') => cell.replaceAll('|', '\\|')).join(' | ')} |`).join('\n');
}

function commands(): string[] {
  const program = createProgram();
  const help = program.createHelp();
  const rowOf = (option: Option): string[] => [code(option.flags), help.optionDescription(option)];
  const alike = groupBy(
    program.commands.flatMap(({ options }) => options),
    (option) => rowOf(option).join(),
  );
  const isShared = (option: Option): boolean =>
    (alike.get(rowOf(option).join())?.length ?? 0) >= SHARED_FROM && option.long !== '--format';
  const sectionOf = (command: Command): string[] => {
    const [own, shared] = [command.options.filter((each) => !isShared(each)), command.options.filter(isShared)];
    const description = command.description().replace(/^./, (initial) => initial.toUpperCase());
    return [
      `### ${code(command.name())}`,
      `${code(`regate ${command.name()} ${command.usage()}`)}: ${description}. ${exitCodesOf(command)}`,
      own.length > 0 ? table(['Flag', 'Meaning'], own.map(rowOf)) : '',
      shared.length > 0 ? `Also ${shared.map(({ long }) => code(long)).join(', ')}.` : '',
    ];
  };
  const shared = [...alike.values()].map(([option]) => option).filter(isShared);
  return [
    '## Commands',
    'Every command exits with 2 if it could not do its work. These are the flags that a command lists after "Also":',
    table(['Flag', 'Meaning'], shared.map(rowOf)),
    ...program.commands.flatMap(sectionOf),
  ];
}

function exitCodesOf(command: Command): string {
  let text = '';
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  return /Exit codes: .*/.exec(text)?.[0] ?? '';
}

function configuration(): string[] {
  const rows = keysOf(configFileSchema).map(({ path, variables, usual, description }) => [
    [path, ...variables].map(code).join('<br>'),
    code(usual),
    description,
  ]);
  return [
    '## Configuration',
    'The file is `--config`, else `REGATE_CONFIG`, else `regate.yaml` in the working folder; [here is an example](../config/regate.example.yaml). A variable wins over the file. Paths start from the folder of the file, and an unknown key is an error.',
    table(['Key and variable', 'Default', 'Meaning'], rows),
  ];
}

function policy(): string[] {
  const keys = keysOf(policySchema(BUILT_IN_RULES), ['rules', 'approvals']);
  return [
    '## Policy',
    '[Policy](policy.md) explains these, and [Rules](rules.md) has the options of each rule.',
    table(
      ['Key', 'Default', 'Meaning'],
      keys.map(({ path, usual, description }) => [code(path), code(usual), description]),
    ),
  ];
}

function routes(): string[] {
  const rows = ROUTES.map(({ method, path, need, summary, query, body }) => {
    const input = (query ?? body) as z.ZodType | undefined;
    return [
      code(`${method.toUpperCase()} ${path}`),
      ROLES[need],
      summary,
      Object.keys((input && shapeOf(input)) ?? {})
        .map(code)
        .join(' '),
    ];
  });
  return [
    '## Routes',
    'They are under `/api/v1`, as is [the stream `/diffs`](formats.md#the-http-api). `/api/v1/openapi.json` describes every parameter and key.',
    table(['Route', 'Role', 'Does', 'Takes'], rows),
  ];
}

function reports(): string[] {
  const { checkReport, modelReport, finding, gap, diff } = shapes;
  const sections = {
    'The report': checkReport,
    'A model': modelReport,
    'A finding': finding,
    'A gap': gap,
    'A diff': diff,
  };
  const told = new Set<z.ZodType>();
  return [
    '## JSON keys',
    ...Object.entries<z.ZodType>(sections).flatMap(([title, schema]) => {
      const keys = Object.entries(shapeOf(schema) ?? {});
      const described = keys.filter(([, own]) => own.description && !told.has(own));
      const others = keys.filter((key) => !described.includes(key));
      for (const [, own] of described) told.add(own);
      return [
        `### ${title}`,
        `It has ${others.map(([name]) => code(name)).join(', ')}, and these:`,
        table(
          ['Key', 'Meaning'],
          described.map(([name, own]) => [code(name), own.description]),
        ),
      ];
    }),
  ];
}

export async function referencePage(): Promise<string> {
  const parts = [
    '# Reference',
    '`npm run reference` writes this page from the code: [commands](#commands), [configuration](#configuration), [policy](#policy), [routes](#routes) and [JSON keys](#json-keys).',
    ...[commands, configuration, policy, routes, reports].flatMap((section) => section()),
  ];
  return format(parts.join('\n\n'), { ...(await resolveConfig(REFERENCE_FILE)), filepath: REFERENCE_FILE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await writeFile(REFERENCE_FILE, await referencePage());
