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
  wiped: 'Redis was wiped, and the baselines and the waivers granted here went with it.',
  rewound: 'Redis went back to an earlier state, and lost what it had stored since.',
};

/** With `unknown`, the number of models that cannot be checked, it stands for all that was ever said in its channel. */
export function rebuiltMessage(loss: Loss, items: readonly News[], unknown?: number): SlackMessage {
  const unchecked = unknown
    ? ` That is no proof of a fix for the ${plural(unknown, 'model')} that cannot be checked.`
    : '';
  const scope =
    unknown === undefined
      ? 'This is what has changed since the last alerts.'
      : `Any earlier alert that is not listed here is no longer found.${unchecked}`;
  const { text, blocks = [] } =
    items.length > 0 ? digestMessage(items) : { text: 'Nothing is open.', blocks: [plain('Nothing is open.')] };
  return {
    text: `State rebuilt. ${LOSSES[loss]} ${scope}\n${text}`,
    blocks: [markup(':arrows_counterclockwise: *State rebuilt*'), plain(`${LOSSES[loss]} ${scope}`), ...blocks],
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
