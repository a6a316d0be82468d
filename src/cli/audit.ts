import type { Command } from 'commander';
import { withState } from '../commands/common/running-state.ts';
import { printable } from '../core/support/text.ts';
import { describeDecision } from '../reports/write-back.ts';
import { readAudit } from '../store/audit-log.ts';
import { type CommonFlags, withCommonOptions } from './options.ts';
import { print } from './output.ts';

export function addAuditCommand(program: Command): void {
  withCommonOptions(program.command('audit'))
    .description("print the watcher's audit log, oldest first; as JSON, one entry to a line")
    .action(({ config, format }: CommonFlags) =>
      withState(config, async (state) => {
        for await (const entries of readAudit(state)) {
          const lines = entries.map((entry) =>
            format === 'json'
              ? JSON.stringify(entry)
              : printable(`${entry.time}  ${entry.by}  ${describeDecision(entry)}`),
          );
          await print(`${lines.join('\n')}\n`);
        }
      }),
    );
}
