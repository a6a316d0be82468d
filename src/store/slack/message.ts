import type { KnownBlock } from '@slack/web-api';

export interface SlackMessage {
  /** Complete in itself: it is the notification, and all that is sent if Slack refuses the blocks. */
  text: string;
  blocks?: KnownBlock[];
}

export interface Thread {
  /** As configured when the thread began. After a change of channel, news starts afresh. */
  channel: string;
  /** An edit takes only the id. */
  channelId: string;
  ts: string;
}
