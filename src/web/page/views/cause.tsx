import type { ComponentChildren, JSX } from 'preact';
import type { OwnerSource } from '../../../core/facts/owners.ts';
import { printable } from '../../../core/support/text.ts';
import { isUrn } from '../../../core/urn/urn.ts';
import { addressOf, queryOf } from '../../../reports/page-addresses.ts';
import type { CauseAnswer } from '../../../server/api/routes/cause.ts';
import { Badge, SeverityBadge, VerdictBadge } from '../../report/parts/badges.tsx';
import { Message } from '../../report/parts/message.tsx';
import { remarkKey } from '../../report/parts/remarks.ts';
import { RemarkActions, useOpenWaivers } from '../actions/remark-actions.tsx';
import { Listing, pagingByOffset } from '../parts/listing.tsx';
import { Blank, Loaded } from '../parts/states.tsx';
import { Ago, DataHubLink, ModelLink, Name, Names, counted, figure, nameFor } from '../parts/words.tsx';
import { type ViewProps, amended, picked, useTitle } from '../state/router.ts';
import { useAnswer } from '../state/use-answer.ts';
import { Endings } from './cause-endings.tsx';

const MAX_OWNERS = 4;
const COLUMNS = { Verdict: 'tight', Model: '', Owner: 'minor', 'Served at': 'optional' };

const OWNED_THROUGH: Record<OwnerSource, string> = {
  own: 'Its owner in DataHub.',
  sibling: 'It has no owner; this is that of the same table on another platform.',
  group: 'It has no owner; this is that of its group.',
  job: 'It has no owner; this is that of the job that writes it.',
  container: 'It has no owner; this is that of its container.',
  domain: 'It has no owner; this is that of its domain.',
};

export function FindingCause({ query }: ViewProps): JSX.Element {
  const path = `/causes/finding${queryOf(picked(query, ['rule', 'subject', 'offset']))}`;
  return <Cause query={query} path={path} what={query.get('rule') ?? 'A finding'} />;
}

export function GapCause({ query }: ViewProps): JSX.Element {
  const path = `/causes/gap${queryOf(picked(query, ['kind', 'subject', 'only', 'offset']))}`;
  return <Cause query={query} path={path} what={query.get('kind') ?? 'A gap'} />;
}

function Cause({ query, path, what }: ViewProps & { path: string; what: string }): JSX.Element {
  const answer = useAnswer<CauseAnswer>(path);
  const subject = answer.value?.subject ?? query.get('subject');
  const { finding, gap } = answer.value ?? {};
  useTitle(subject ? `${what} at ${nameFor(subject)}` : what);
  return (
    <>
      <div class="cause-head">
        {finding && <SeverityBadge severity={finding.severity} />}
        {gap && <Badge tone="unknown" word="could not check" />}
        <h1>
          <b>{printable(what)}</b>{' '}
          {subject ? (
            <>
              at <Name urn={subject} />
            </>
          ) : (
            'on the model itself'
          )}
        </h1>
        {subject && isUrn(subject) && <DataHubLink urn={subject} />}
      </div>
      {answer.error?.status === 404 ? (
        <Blank title="This cause was not found">
          {printable(answer.error.message)} <a href={addressOf('causes')}>See the root causes</a>
        </Blank>
      ) : (
        <Loaded answer={answer}>
          {(cause) => (
            <>
              {cause.total > 0 ? (
                <>
                  <Summary cause={cause} isOfEachModel={!subject} />
                  <Models query={query} cause={cause} />
                </>
              ) : (
                <Blank
                  title={
                    cause.ended.length === 0 && !query.has('only')
                      ? 'This cause was not found'
                      : query.has('only')
                        ? 'This holds up no model now'
                        : 'No model has this open now'
                  }
                >
                  {cause.ended.length === 0 &&
                    'That is no proof of a fix: regate has no record of it, or of how it ended. Each model has its own timeline.'}
                </Blank>
              )}
              <Endings ended={cause.ended} />
              {query.get('only') === 'required' && (
                <p class="muted">
                  Only gaps that make a model unknown are counted. Others may still warn.{' '}
                  <a href={amended({ only: null, offset: null })}>Count the optional ones too</a>.
                </p>
              )}
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

function Panel({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="cause-panel card">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

function Summary({ cause, isOfEachModel }: { cause: CauseAnswer; isOfEachModel: boolean }): JSX.Element {
  const { finding, gap, total, held, origin, modelOwners } = cause;
  const owners = isOfEachModel ? undefined : cause.owners;
  const remark = finding ?? gap;
  const waivers = useOpenWaivers();
  return (
    <div class="cause-summary">
      <Panel title={gap ? 'What is missing' : 'What broke'}>
        <p class="cause-sentence">{remark && <Message remark={remark} />}</p>
        {origin && (
          <p class="muted">
            Found <Ago time={origin.time} />
            {origin.change && (
              <>
                , after <b>{nameFor(origin.change.actor)}</b> changed {origin.change.aspect ?? 'something'} of{' '}
                <Name urn={origin.change.urn} />
              </>
            )}
            .
          </p>
        )}
        <p>
          <b>Fix:</b> {printable(remark?.fix ?? '')}
        </p>
        {finding && <RemarkActions remark={finding} waivers={waivers} />}
      </Panel>
      <Panel title="Models hit">
        <p class="cause-figure">{figure(total)}</p>
        <p>
          {held === 0 ? (
            <Badge tone="warn" word={gap ? 'no required rule needs it' : 'blocks none'} />
          ) : (
            <Badge
              tone={gap ? 'unknown' : 'block'}
              word={`${figure(held)} ${gap ? 'cannot pass without it' : 'blocked by it'}`}
            />
          )}
        </p>
      </Panel>
      <Panel title="Whom to ask">
        {owners && <p class="cause-people">{printable(owners.names.join(', '))}</p>}
        {!isOfEachModel && (
          <p class="muted">
            {owners
              ? OWNED_THROUGH[owners.source]
              : cause.isIncomplete
                ? 'Its owner could not be loaded.'
                : 'No owner of it is known.'}
          </p>
        )}
        <h3>Who owns {modelOwners.length > MAX_OWNERS ? 'most of ' : ''}the models</h3>
        {modelOwners.length === 0 && <p class="muted">Nobody.</p>}
        <ul class="cause-owners">
          {modelOwners.slice(0, MAX_OWNERS).map(({ value, name, models }) => (
            <li key={value}>
              {printable(name)} <span class="muted">{counted(models, 'model')}</span>
            </li>
          ))}
        </ul>
      </Panel>
      {finding && finding.path.length > 1 && (
        <Panel title={total > 1 ? 'How it reaches the first model below' : 'How it reaches the model'}>
          <ol class="cause-path">
            {finding.path.map((urn, i) => (
              <li key={i}>
                <Name urn={urn} />
              </li>
            ))}
          </ol>
        </Panel>
      )}
    </div>
  );
}

function Models({ query, cause: { models, total } }: ViewProps & { cause: CauseAnswer }): JSX.Element {
  return (
    <Listing name="The models that it hits" columns={COLUMNS} {...pagingByOffset({ query }, total, 'model')}>
      {models.map(({ urn, verdict, owners, deployments, remark }) => (
        <tr key={urn}>
          <td class="tight">
            <VerdictBadge verdict={verdict} />
          </td>
          <td class="lead">
            <ModelLink urn={urn} chosen={remarkKey(remark)} />
          </td>
          <td class="minor">
            <Names names={owners.map(({ name }) => name)} none="No owner" />
          </td>
          <td class="optional">
            <Names names={deployments.map(nameFor)} />
          </td>
        </tr>
      ))}
    </Listing>
  );
}
