import { SocketModeClient } from '@slack/socket-mode';
import type { Logger } from 'pino';
import { reasonOf } from '../../core/support/errors.ts';
import { FailureLog, pause, repeat } from '../../util/loop.ts';
import type { Buttons } from './buttons.ts';
import { webClientOptions } from './client.ts';
import { SlackError } from './errors.ts';

const MAX_GOODBYE_MS = 2000;

interface Envelope {
  body: unknown;
  ack: (answer?: object) => Promise<void>;
}

/** Takes button presses over Socket Mode until the signal. */
export function listenForButtons(
  buttons: Buttons,
  { appToken, apiUrl }: { appToken: string; apiUrl?: string },
  { log, signal }: { log: Logger; signal: AbortSignal },
): Promise<void> {
  const failures = new FailureLog(log);
  return repeat({ failure: "Slack's buttons are not connected", log, signal }, async () => {
    const { logger, ...clientOptions } = webClientOptions(apiUrl);
    // The library's own reconnecting throws outside any promise when the network is down, which would end the watcher.
    const socket = new SocketModeClient({ appToken, logger, clientOptions, autoReconnectEnabled: false });
    socket.on('interactive', ({ body, ack }: Envelope) => {
      buttons.handle(body, ack).catch((error: unknown) => failures.report('Cannot act on a button', error));
    });

    let end = (): void => {};
    const ended = new Promise<void>((resolve) => (end = resolve));
    socket.once('disconnected', end);
    signal.addEventListener('abort', end);
    try {
      const connecting = socket.start().then(
        () => log.debug("Listening for Slack's buttons."),
        (error?: { data?: { error?: string } }) => {
          throw new SlackError(error?.data?.error ?? reasonOf(error ?? 'a closed socket'), 0, 'check SLACK_APP_TOKEN');
        },
      );
      await Promise.race([connecting, ended]);
      await ended;
    } finally {
      signal.removeEventListener('abort', end);
      if (signal.aborted)
        await Promise.race([socket.disconnect(), pause(MAX_GOODBYE_MS, new AbortController().signal)]);
    }
    // Slack closes a connection every few hours, and expects another.
    return Infinity;
  });
}
