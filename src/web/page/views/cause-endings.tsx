import { Fragment, type JSX } from 'preact';
import type { HitState } from '../../../core/cause/cause.ts';
import { printable } from '../../../core/support/text.ts';
import { addressOf } from '../../../reports/page-addresses.ts';
import type { CauseAnswer } from '../../../server/api/routes/cause.ts';
import { Badge, type Tone } from '../../report/parts/badges.tsx';
import { Ago, ModelLink, Name, counted, figure } from '../parts/words.tsx';

const ENDINGS: Record<Exclude<HitState, 'open'>, [tone: Tone, word: string, sentence: string]> = {
  fixed: ['pass', 'resolved', 'This no longer applies.'],
  waived: ['waived', 'waived', 'It still applies, and a waiver covers it.'],
  'no-longer-checkable': ['unknown', 'no longer checkable', 'This is not a fix: the evidence has gone.'],
  replaced: ['unknown', 'still unchecked', 'Another gap has taken its place.'],
  changed: ['warn', 'changed', 'It still applies, in another form.'],
  superseded: ['warn', 'superseded', 'It still applies, and its root cause is now further upstream.'],
  'not-applicable': ['skipped', 'no longer checked', 'The rule is off, or has nothing left to judge.'],
  'out-of-scope': ['skipped', 'no longer watched', 'The model was deleted or left the scope.'],
};

/** What became of a cause for the models that had it. */
export function Endings({ ended }: Pick<CauseAnswer, 'ended'>): JSX.Element {
  return (
    <>
      {ended.map(({ outcome, total, models, time, message, hiddenBy }) => {
        const [tone, word, sentence] = ENDINGS[outcome];
        return (
          <section key={outcome} class="cause-ending card">
            <h2>
              <Badge tone={tone} word={word} /> for {counted(total, 'model')}, <Ago time={time} />
            </h2>
            <p>
              {sentence} <span class="muted">It was: {printable(message)}</span>
            </p>
            {hiddenBy && (
              <p>
                In the way:{' '}
                <a href={addressOf('gap', { subject: hiddenBy.subject })}>
                  a gap at <Name urn={hiddenBy.subject} />
                </a>
                . {printable(hiddenBy.message)}
              </p>
            )}
            <p>
              {models.map((urn, i) => (
                <Fragment key={urn}>
                  {i > 0 && ', '}
                  <ModelLink urn={urn} />
                </Fragment>
              ))}
              {total > models.length && ` and ${figure(total - models.length)} more`}
            </p>
          </section>
        );
      })}
    </>
  );
}
