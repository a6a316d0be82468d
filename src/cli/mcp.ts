import type { Command } from 'commander';
import { openCatalog } from '../commands/common/open-catalog.ts';
import { policyOf, readConfiguration } from '../config/config.ts';
import { values } from '../config/values.ts';
import { SetupError } from '../core/support/errors.ts';
import type { ToolOptions } from '../server/serve-mcp.ts';
import { withSourceOptions } from './options.ts';
import { warn } from './output.ts';

export function addMcpCommand(program: Command): void {
  withSourceOptions(program.command('mcp'))
    .description('serve read-only tools to an agent, over the Model Context Protocol on standard input and output')
    .option('--server <url>', 'ask a running watcher, with REGATE_API_TOKEN, so that its waivers and old schemas count')
    .action(async (options: ToolOptions) => {
      // Loaded only now, so that `check` does not pay for the SDK.
      const { serveTools, takeStandardOutput } = await import('../server/serve-mcp.ts');
      const output = takeStandardOutput();
      // A wrong file stops the start. DataHub is not asked until a tool is called, since it may come back.
      if (options.server !== undefined) await checkServerOptions(options);
      else if (options.from) await openCatalog(options, warn);
      else await policyOf(await readConfiguration(options.config, process.env), options.policy);
      if (process.stdin.isTTY)
        warn("Waiting for an MCP client; name this command in your agent's settings. Ctrl-D ends it.");
      await serveTools(options, output, warn);
    });
}

async function checkServerOptions(options: ToolOptions): Promise<void> {
  const { error } = values.httpUrl.safeParse(options.server);
  if (error) throw new SetupError(`--server: ${error.issues[0]?.message}.`);
  (await import('../commands/api/client.ts')).refuseLocalOptions(options);
}
