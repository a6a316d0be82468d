import type { Command } from 'commander';
import { policyOf, readConfiguration } from '../config/config.ts';
import { type CatalogOptions, openCatalog } from '../commands/open-catalog.ts';
import { repeated, withConfigOption } from './options.ts';
import { warn } from './output.ts';

export function addMcpCommand(program: Command): void {
  withConfigOption(program.command('mcp'))
    .description('serve read-only tools to an agent, over the Model Context Protocol on standard input and output')
    .option('--from <file>', 'read a DataHub metadata file in place of a server (repeatable)', repeated(String))
    .option('--state <file>', "add a watcher's baselines and waivers, from regate export")
    .option('--policy <file>', 'a policy file, or the pack default or strict')
    .action(async (options: CatalogOptions) => {
      // Loaded only now, so that `check` does not pay for the SDK.
      const { serveTools, takeStandardOutput } = await import('../server/mcp/serve.ts');
      const output = takeStandardOutput();
      // A wrong file stops the start. DataHub is not asked until a tool is called, since it may come back.
      if (options.from) await openCatalog(options, warn);
      else await policyOf(await readConfiguration(options.config, process.env), options.policy);
      await serveTools(options, output, warn);
    });
}
