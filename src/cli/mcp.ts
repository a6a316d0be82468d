import type { Command } from 'commander';
import { policyOf, readConfiguration } from '../config/config.ts';
import { type CatalogOptions, openCatalog } from '../commands/open-catalog.ts';
import { withSourceOptions } from './options.ts';
import { warn } from './output.ts';

export function addMcpCommand(program: Command): void {
  withSourceOptions(program.command('mcp'))
    .description('serve read-only tools to an agent, over the Model Context Protocol on standard input and output')
    .action(async (options: CatalogOptions) => {
      // Loaded only now, so that `check` does not pay for the SDK.
      const { serveTools, takeStandardOutput } = await import('../server/mcp/serve.ts');
      const output = takeStandardOutput();
      // A wrong file stops the start. DataHub is not asked until a tool is called, since it may come back.
      if (options.from) await openCatalog(options, warn);
      else await policyOf(await readConfiguration(options.config, process.env), options.policy);
      if (process.stdin.isTTY)
        warn("Waiting for an MCP client; name this command in your agent's settings. Ctrl-D ends it.");
      await serveTools(options, output, warn);
    });
}
