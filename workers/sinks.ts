import { Gms } from '../src/datahub/gms.ts';
import { diffPrinter } from '../src/sinks/diff-printer.ts';
import type { Sink } from '../src/sinks/sink.ts';
import { slackClient } from '../src/sinks/slack/client.ts';
import { SlackSink } from '../src/sinks/slack/sink.ts';
import { TagSink } from '../src/sinks/tags.ts';
import { repeat, together } from '../src/support/loop.ts';
import type { RoleContext } from './context.ts';

/** Runs each output in a loop of its own, so that one that fails delays no other. */
export function runSinks({ settings, state, wakeups, log, print, signal: stop }: RoleContext): Promise<void> {
  const { writeBack, slack, prefix, waits, uiUrl } = settings;
  const sinks: Sink[] = [diffPrinter(state, print)];
  if (writeBack !== 'off') {
    sinks.push(
      new TagSink({ state, gms: new Gms(settings.gms, stop), prefix, waits, isDryRun: writeBack === 'dry-run', log }),
    );
  }
  if (slack) sinks.push(new SlackSink({ state, client: slackClient(slack), waits, uiUrl, log }));

  return together(
    stop,
    sinks.map((sink) => async (signal) => {
      const alarm = wakeups.alarm('sinks');
      await sink.start?.();
      await repeat({ failure: `Cannot deliver ${sink.name}`, log, signal, alarm }, () => sink.deliver());
    }),
  );
}
