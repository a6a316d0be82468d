// Builds the package when npm installs or packs it. It is plain JavaScript, since nothing may be installed yet.
//
// For `npm install --global git+...`, npm prepares its clone with a second npm that inherits `--global`. That one
// installs no dependency, and replaces the folder that the first is filling with a link to the clone, which is then
// deleted. Both are made good here, and `bundleDependencies` keeps the first from unpacking into that folder meanwhile.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { npm_execpath: npm, npm_config_global: isGlobal, npm_config_global_prefix: prefix } = process.env;
const runNpm = (...args) =>
  execFileSync(process.execPath, [npm, ...args, '--global=false'], { stdio: ['ignore', 2, 2] });

const isGlobalFromGit = isGlobal === 'true' && /[\\/]_cacache[\\/]tmp[\\/]git-clone/.test(process.cwd());
if (isGlobalFromGit && !existsSync('node_modules')) runNpm('ci', '--include=dev', '--ignore-scripts', '--prefix=.');
runNpm('run', '--silent', 'build');

// The second npm sets this variable, and needs its link until it has ended.
if (isGlobalFromGit && !process.env._PACOTE_NO_PREPARE_) {
  const { name } = JSON.parse(readFileSync('package.json', 'utf8'));
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (
    lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() &&
    realpathSync(installed) === realpathSync('.')
  ) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}
