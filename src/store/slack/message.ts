import type { KnownBlock } from '@slack/web-api';

export interface SlackMessage {
  /** Complete in itself: it is the notification, and all that is sent if Slack refuses the blocks. */
  text: string;
  blocks?: KnownBlock[];
  /** As a reply in a thread, it shows in the channel too. */
  broadcast?: boolean;
}

export interface Thread {
  /** As configured when the thread began. After a change of channel, news starts afresh. */
  channel: string;
  /** An edit takes only the id. */
  channelId: string;
  ts: string;
}
