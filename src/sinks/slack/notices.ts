import type { Backlog } from '../../mirror/backlog.ts';
import type { Loss } from '../../mirror/rebuild.ts';
import { plural } from '../../support/text.ts';
import { formatInstant } from '../../support/time.ts';
import { LONGEST_SENTENCE, asText, markup, plain } from './blocks.ts';
import type { SlackMessage } from './client.ts';
import { digestMessage } from './messages.ts';
import type { News } from './news.ts';

// Messages about the watcher itself.

const LOSSES: Record<Loss, string> = {
  wiped: 'Redis was wiped. Baselines, and the waivers granted here, come back only from an export.',
  rewound: 'Redis went back to an earlier state, and lost what it had stored since.',
};

/** With `unknown`, the number of models that cannot be checked, it stands for all that was ever said in its channel. */
export function rebuiltMessage(loss: Loss, items: readonly News[], unknown?: number): SlackMessage {
  const unchecked = unknown
    ? ` That is no proof of a fix for the ${plural(unknown, 'model')} that cannot be checked.`
    : '';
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

export function lagMessage(backlog: Backlog | undefined): SlackMessage {
  const [title, sentence] = backlog
    ? [
        'regate is behind',
        `Verdicts may lack what has changed since ${formatInstant(backlog.since)}, because ${backlog.reason.replace(/\.$/, '')}.`,
      ]
    : ['regate has caught up', 'Verdicts are current again.'];
  return {
    text: `${title}. ${asText(sentence, LONGEST_SENTENCE)}`,
    blocks: [markup(`${backlog ? ':hourglass:' : ':white_check_mark:'} *${title}*`), plain(sentence)],
  };
}
