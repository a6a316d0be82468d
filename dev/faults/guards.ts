// Each takes one safeguard away from the watcher in this process, to show that the runner's checks can fail.

import { fileURLToPath } from 'node:url';
import { SlackClient } from '../../src/sinks/slack/client.ts';
import { State } from '../../src/store/state.ts';

type Script = Parameters<State['script']>[0];

export const GUARDS: Record<string, () => void> = {
  // A delete is no longer settled with GMS. Shows as wrong verdicts.
  refetch: () =>
    beforeScript('apply-changes', (input: { changes: { doubtful?: boolean }[] }) => {
      input.changes = input.changes.filter(({ doubtful }) => !doubtful);
    }),

  // A model never gives up its claim on an asset. Shows as wrong tags.
  'release-claims'() {
    const claimed = new Map<string, object>();
    beforeScript('commit-verdicts', ({ commits }: { commits: { model: string; result?: { claims: object } }[] }) => {
      for (const { model, result } of commits)
        if (result) claimed.set(model, (result.claims = { ...claimed.get(model), ...result.claims }));
    });
  },

  // A post that Slack refused is recorded as sent. Shows as lost alerts.
  'slack-retry'() {
    const { post } = Object.getOwnPropertyDescriptors(SlackClient.prototype);
    SlackClient.prototype.post = async function postOrPretend(...call) {
      return post.value?.apply(this, call).catch(() => undefined);
    };
  },
};

function beforeScript<Input>(wanted: Script, change: (input: Input) => void): void {
  const { script } = Object.getOwnPropertyDescriptors(State.prototype);
  State.prototype.script = async function changedScript(name, input) {
    if (name === wanted) change(input as Input);
    return script.value?.call(this, name, input);
  };
}

/** How to start a watcher that lacks the guard. It runs from source, since the build hides its classes. */
export function programWithout(guard: string): { program: string; nodeFlags: string[] } {
  if (!Object.hasOwn(GUARDS, guard))
    throw new Error(`There is no guard ${guard}; choose from ${Object.keys(GUARDS).join(', ')}.`);
  const preload = `data:text/javascript,import { GUARDS } from ${JSON.stringify(import.meta.url)}; GUARDS['${guard}']();`;
  return {
    program: fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url)),
    nodeFlags: ['--import', import.meta.resolve('tsx'), '--import', preload],
  };
}
