import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ModelReport } from '../../../core/gate/report.ts';
import { printable } from '../../../core/support/text.ts';
import { encodeUrn } from '../../../core/urn/urn.ts';
import type { SuggestionAnswer } from '../../../server/api/routes/declaration.ts';
import { Loaded } from '../parts/states.tsx';
import { nameFor } from '../parts/words.tsx';
import { useMe } from '../state/me.ts';
import { useAnswer } from '../state/use-answer.ts';
import { Action } from './action.tsx';

const CLOSED_BY_A_DECLARATION = ['guessed-inputs', 'no-data', 'no-label', 'possible-inputs', 'unresolved-reference'];

/** For a model whose inputs or label are not known. A suggestion may read every schema in DataHub, so it is made on request. */
export function Declaration({ report: { urn, gaps } }: { report: ModelReport }): JSX.Element | null {
  const [isAsked, setAsked] = useState(false);
  const path = `/models/${encodeUrn(urn)}/declaration`;
  const answer = useAnswer<SuggestionAnswer>(isAsked ? path : undefined, { version: '', retries: false });
  const isApprover = useMe()?.role === 'approver';
  if (!isApprover || !gaps.some(({ kind }) => CLOSED_BY_A_DECLARATION.includes(kind))) return null;
  return (
    <section class="card declaration" aria-label="Inputs and label">
      {isAsked ? (
        <Loaded answer={answer} waiting="Looking for its inputs and label…">
          {(suggestion) => <Suggested suggestion={suggestion} path={path} onDone={() => setAsked(false)} />}
        </Loaded>
      ) : (
        <div class="actions">
          Its inputs or its label are not known.
          <button type="button" class="button" onClick={() => setAsked(true)}>
            Suggest a declaration
          </button>
        </div>
      )}
    </section>
  );
}

function Suggested({
  suggestion,
  path,
  onDone,
}: {
  suggestion: SuggestionAnswer;
  path: string;
  onDone: () => void;
}): JSX.Element {
  const { target, inputs, label, mayWrite } = suggestion;
  const hasChoices = inputs.choices.length + label.choices.length > 0;
  return (
    <>
      {Object.entries({ Inputs: inputs, Label: label }).map(([name, { reason, choices }]) => (
        <p key={name}>
          <b>{name}:</b> {choices.length === 1 && `${choices[0]?.map(nameFor).join(', ')}. `}
          <span class="muted">{printable(reason)}.</span>
        </p>
      ))}
      {hasChoices && mayWrite ? (
        <div class="actions">
          <Action
            verb="Confirm"
            title={`the declaration of ${nameFor(target)}`}
            request={(chosen) => [
              path,
              { inputs: inputs.choices[Number(chosen['inputs'])], label: label.choices[Number(chosen['label'])]?.[0] },
            ]}
            outcome={() => (onDone(), 'The declaration is in DataHub, and the model is being checked again.')}
          >
            <p>Confirm only what you know to be right. A column that is left out will not be checked.</p>
            <Choices name="inputs" choices={inputs.choices} />
            <Choices name="label" choices={label.choices} />
          </Action>
        </div>
      ) : (
        <p>
          {hasChoices ? 'This watcher does not write to DataHub. ' : 'There is nothing to confirm as it stands. '}
          Use <code>regate declare --suggest</code>, which gives a file to edit and record.
        </p>
      )}
    </>
  );
}

function Choices({ name, choices }: { name: string; choices: readonly string[][] }): JSX.Element | null {
  if (choices.length === 0) return null;
  return (
    <fieldset>
      <legend>The {name}</legend>
      {choices.map((urns, i) => (
        <label key={i} class="choice">
          <input type="radio" name={name} value={i} defaultChecked={choices.length === 1} />{' '}
          {urns.map(nameFor).join(', ')}
        </label>
      ))}
      <label class="choice">
        <input type="radio" name={name} value="none" defaultChecked={choices.length > 1} /> Leave undeclared
      </label>
    </fieldset>
  );
}
