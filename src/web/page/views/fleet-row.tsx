import type { JSX } from 'preact';
import { printable } from '../../../core/support/text.ts';
import { formatInstant } from '../../../core/support/time.ts';
import { nameOf } from '../../../core/urn/urn.ts';
import { addressOf } from '../../../reports/page-addresses.ts';
import type { FleetAnswer, ListedVersion } from '../../../server/api/routes/fleet.ts';
import { Badge, Mark, VerdictBadge } from '../../report/parts/badges.tsx';
import { Ago, Name, Names, counted, figure } from '../parts/words.tsx';

/** A registered model by its first version, with the others folded under its name. */
export function ModelRow({ model }: { model: FleetAnswer['models'][number] }): JSX.Element {
  const { urn, group, verdict, owners, domains, verdictSince, isIncomplete, currency, others } = model;
  return (
    <tr class={currency.current ? undefined : 'in-doubt'}>
      <td class="tight">
        <VerdictBadge verdict={verdict} />
      </td>
      <td class="lead">
        <a href={addressOf('model', { urn })}>
          <Name urn={group ?? urn} />
        </a>{' '}
        {group && <span class="muted">{printable(versionName(model))} </span>}
        <Marks version={model} />
        {others && <OtherVersions {...others} />}
      </td>
      <td class="minor">
        <Rules version={model} />
      </td>
      <td class="optional">
        <Names names={owners.map(({ name }) => name)} none={isIncomplete ? 'Could not be loaded' : 'No owner'} />
      </td>
      <td class="optional" title={printable(domains.map(({ path }) => path).join(', '))}>
        {/* The others are mostly those above it. */}
        <Names names={domains.slice(0, 1).map(({ path }) => path)} />
      </td>
      <td class="tight optional muted">{verdictSince && <Ago time={verdictSince} />}</td>
    </tr>
  );
}

function versionName({ urn, group }: ListedVersion): string {
  const [name, prefix] = [nameOf(urn), `${nameOf(group ?? urn)}_`];
  return name.startsWith(prefix) && /^\d+$/.test(name.slice(prefix.length)) ? `v${name.slice(prefix.length)}` : name;
}

function Marks({ version: { serving, waived, overriddenUntil, currency } }: { version: ListedVersion }): JSX.Element {
  return (
    <>
      {serving && <span class="muted">serving </span>}
      {waived > 0 && (
        <span class="muted">
          <Mark tone="waived" /> {figure(waived)} waived{' '}
        </span>
      )}
      {overriddenUntil && (
        <span title={`Until ${formatInstant(Date.parse(overriddenUntil))}`}>
          <Badge tone="waived" word="overridden" />{' '}
        </span>
      )}
      {currency.failing && <Badge tone="warn" word="out of date: its check fails" />}
      {!currency.failing && currency.pending && <Badge tone="skipped" word="being checked again" />}
    </>
  );
}

function OtherVersions({ total, versions }: { total: number; versions: ListedVersion[] }): JSX.Element {
  const held = (['block', 'unknown'] as const).flatMap((verdict) => {
    const { length } = versions.filter((each) => each.verdict === verdict);
    return length > 0 ? `, ${length}${total > versions.length ? ' or more' : ''} ${verdict}` : [];
  });
  return (
    <details class="versions">
      <summary class="muted small">
        {counted(total, 'other version')}
        {held}
      </summary>
      <ul>
        {versions.map((version) => (
          <li key={version.urn}>
            <VerdictBadge verdict={version.verdict} />{' '}
            <a href={addressOf('model', { urn: version.urn })}>{printable(versionName(version))}</a>{' '}
            <Marks version={version} />
            <Rules version={version} />
          </li>
        ))}
        {total > versions.length && (
          <li class="muted">and {figure(total - versions.length)} more, which the search finds</li>
        )}
      </ul>
    </details>
  );
}

function Rules({ version: { failingRules, blockingRules, unknownRules } }: { version: ListedVersion }): JSX.Element {
  return (
    <span class="rule-list">
      {[...new Set([...blockingRules, ...failingRules])].map((rule) => (
        <span key={rule}>
          <Mark tone={blockingRules.includes(rule) ? 'block' : 'warn'} /> {rule}
          <span class="visually-hidden"> {blockingRules.includes(rule) ? 'blocks' : 'warns'},</span>
        </span>
      ))}
      {unknownRules.length > 0 && (
        <span class="muted" title={unknownRules.join(', ')}>
          <Mark tone="unknown" /> not checked: <Names names={unknownRules} />
        </span>
      )}
    </span>
  );
}
