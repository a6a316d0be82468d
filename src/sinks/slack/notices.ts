import { plural } from '../../core/support/text.ts';
import { formatInstant } from '../../core/support/time.ts';
import type { Backlog } from '../../store/backlog.ts';
import type { Loss } from '../../store/rebuild.ts';
import type { SlackMessage } from '../../store/slack/message.ts';
import { MAX_SENTENCE, asText, markup, plain } from './blocks.ts';
import { digestMessage } from './messages.ts';
import type { News } from './news.ts';

// Messages about the watcher itself.

const LOSSES: Record<Loss, string> = {
  wiped: 'Redis was wiped. Baselines, and the waivers granted here, come back only from an export.',
  rewound: 'Redis went back to an earlier state, and lost what it had stored since.',
};

/** With `unknown`, the number of models that cannot be checked, it stands for all that was ever said in its channel. */
export function rebuiltMessage(loss: Loss, items: readonly News[], unknown?: number): SlackMessage {
  const unchecked = noProofFor(unknown);
  const { text, blocks = [] } =
    items.length > 0 ? digestMessage(items) : { text: 'Nothing is open.', blocks: [plain('Nothing is open.')] };
  const introTo = (list: string): string => {
    if (unknown === undefined) return `${LOSSES[loss]} This is what has changed since the last alerts.`;
    const isCut = /\band \d+ more\b/.test(list.replaceAll('\\n', ' '));
    return `${LOSSES[loss]} Any earlier alert that is not ${isCut ? 'shown by regate check --all' : 'listed here'} is no longer found.${unchecked}`;
  };
  return {
    text: `State rebuilt. ${introTo(text)}\n${text}`,
    blocks: [markup(':arrows_counterclockwise: *State rebuilt*'), plain(introTo(JSON.stringify(blocks))), ...blocks],
  };
}

/** For an empty state, where nothing tells a first start from a wipe. */
export function startMessage(unknown: number): SlackMessage {
  const title = 'regate has started';
  const sentence = `It has no record of earlier alerts, and posts all that are open. Any earlier alert that it does not repeat is no longer found.${noProofFor(unknown)}`;
  return { text: `${title}. ${sentence}`, blocks: [markup(`:information_source: *${title}*`), plain(sentence)] };
}

function noProofFor(unknown?: number): string {
  return unknown ? ` That is no proof of a fix for the ${plural(unknown, 'model')} that cannot be checked.` : '';
}

export function lagMessage(backlog: Backlog | undefined): SlackMessage {
  const [title, sentence] = backlog
    ? [
        'regate is behind',
        `Verdicts may lack what has changed since ${formatInstant(backlog.since)}, because ${backlog.reason.replace(/\.$/, '')}.`,
      ]
    : ['regate has caught up', 'Verdicts are current again.'];
  return {
    text: `${title}. ${asText(sentence, MAX_SENTENCE)}`,
    blocks: [markup(`${backlog ? ':hourglass:' : ':white_check_mark:'} *${title}*`), plain(sentence)],
  };
}
