import { readdir } from 'node:fs/promises';
import { join, parse } from 'node:path';
import type { Policy } from '../../core/policy/policy.ts';
import { teamSchema } from '../../core/policy/teams.ts';
import { SetupError, reasonOf } from '../../core/support/errors.ts';
import { readYamlFile } from '../../util/yaml-file.ts';

/** The content of each team's file, by the team's name. Hidden files are an editor's or a mounted volume's own. */
export async function readTeamFiles(
  folder: string,
  { ruleSet, rules }: Policy,
  onFile: (path: string) => void,
): Promise<Record<string, unknown>> {
  // The folder changes when a file is added or taken away.
  onFile(folder);
  const names = await readdir(folder).catch((error: unknown) => {
    throw new SetupError(`Cannot read the folder of teams ${folder} (${reasonOf(error)}).`);
  });
  const teams = new Map<string, unknown>();
  for (const name of names.filter((each) => /^[^.].*\.ya?ml$/i.test(each)).sort()) {
    const [path, team] = [join(folder, name), parse(name).name.toLowerCase()];
    if (teams.has(team)) throw new SetupError(`${folder} has two files for the team ${team}.`);
    onFile(path);
    const file = await readYamlFile(path, ['rules']);
    file.parse(teamSchema(ruleSet, rules));
    teams.set(team, file.value);
  }
  return Object.fromEntries(teams);
}
