import { type Settings, isInTransit, settingsOf } from '../../facts/deployment-settings.ts';
import { deploymentsOf } from '../../facts/deployments.ts';
import { sortedUnique } from '../../support/collections.ts';
import { matchesAny } from '../../support/glob.ts';
import { oneOrMany, word } from '../../support/schemas.ts';
import { listSome, wordsOf } from '../../support/text.ts';
import { shortName } from '../../urn/urn.ts';
import { type RuleFinding, type RuleGap, defineRule } from '../rule.ts';

const GAPS = ['unresolved-deployment', 'bad-declaration'] as const;

// What a platform changes by itself: states, autoscaled counts, the record of its last rollout, and times.
const VOLATILE_SECTION = /^(LastDeploymentConfig|PendingDeploymentSummary|VariantStatus)$/i;
const VOLATILE_KEY =
  /(^| )(status|etag|current weight|failure reason)$|^((current|desired|ready|available) )?(replicas|(instance|replica|copy) count)$/;
const TIME_KEY = /(^| )(time|timestamp|date|at|modified|updated)$/;
const TIME_VALUE = /^(datetime\.|\d{4}-\d\d-\d\d|\d{10,13}(\.\d+)?$)/;
const SECRET_KEY = /password|passwd|secret|token|credential|api.?key|private.?key|access.?key|environment|\benv\b/i;
const MAX_VALUE = 120;

/** Whether a deployment still runs the model as it was meant to. */
export const deploymentDrift = defineRule({
  id: 'deployment-drift',
  severities: { 'differs-from-declared': 'medium', changed: 'medium' },
  gaps: GAPS,
  evidence: ['mlModelDeploymentProperties'],
  needsData: false,
  options: { ignore: oneOrMany(word).default([]) },
  evaluate({ catalog, model, lineage, options }) {
    const declared = lineage.declaration.deployment;
    const findings: RuleFinding<'differs-from-declared' | 'changed'>[] = [];
    const gaps: RuleGap<(typeof GAPS)[number]>[] = [];
    let skipped = true;

    for (const { link, deployment } of deploymentsOf(catalog, model)) {
      if (declared === 'unreadable') return { gaps: [badDeclaration(model)] };
      if (!deployment) {
        const message = `${shortName(model)} names the deployment ${shortName(link)}, which nothing in the catalog describes.`;
        gaps.push({
          kind: 'unresolved-deployment',
          subject: link,
          message,
          fix: 'Ingest the endpoint, or take it off the model.',
        });
        continue;
      }
      const current = settingsOf(deployment.facts, catalog.entity(model).facts);
      // While a rollout lasts there may be a baseline to compare with, but none is taken.
      const expected =
        declared ?? catalog.firstSettings(model, deployment.urn, isInTransit(deployment.facts) ? undefined : current);
      if (!expected) continue;
      skipped = false;

      const differences = declared ? departures(declared, current) : changes(expected, current, options.ignore);
      if (differences.length === 0) continue;
      findings.push({
        kind: declared ? 'differs-from-declared' : 'changed',
        subject: deployment.urn,
        path: [...new Set([deployment.urn, link, model])],
        message: `The deployment ${shortName(deployment.urn)} ${declared ? 'differs from what is declared' : 'has changed since it was first seen with this version'}: ${listSome(
          differences.map(({ words }) => words),
          3,
          '; ',
        )}.`,
        fix: `Restore the settings or, if they are meant, ${declared ? 'change the declaration' : 'declare those that matter in regate.deployment or in the policy'}.`,
        items: sortedUnique(differences.map(({ path }) => path)),
      });
    }
    return { findings, gaps, skipped };
  },
});

interface Difference {
  path: string;
  words: string;
}

/** A declared key may leave out the start of its path: `InstanceType` stands for that of every variant. */
function departures(declared: Settings, current: Settings): Difference[] {
  return Object.entries(declared).flatMap(([key, wanted]) => {
    const found = Object.entries(current).filter(([path]) => names([key], path));
    if (found.length === 0) return describe(key, undefined, wanted);
    return found.flatMap(([path, value]) => (isSame(value, wanted) ? [] : describe(path, value, wanted)));
  });
}

function changes(first: Settings, current: Settings, ignored: string[]): Difference[] {
  const [before, after] = [new Map(Object.entries(first)), new Map(Object.entries(current))];
  return sortedUnique([...before.keys(), ...after.keys()])
    .filter((path) => !isSame(before.get(path), after.get(path)))
    .filter(
      (path) =>
        !isVolatile(path, after.get(path) ?? before.get(path)) &&
        !names([...ignored, ...ignored.map((key) => `${key}.*`)], path),
    )
    .map((path) => describe(path, after.get(path), before.get(path)));
}

function names(keys: string[], path: string): boolean {
  return matchesAny([...keys, ...keys.map((key) => `*.${key}`)], path);
}

function isVolatile(path: string, value = ''): boolean {
  const keys = path.split('.');
  const name = wordsOf(keys.at(-1) ?? '').join(' ');
  return (
    keys.some((key) => VOLATILE_SECTION.test(key)) ||
    VOLATILE_KEY.test(name) ||
    (TIME_KEY.test(name) && TIME_VALUE.test(value))
  );
}

/** Python prints `True` and `1.0` where YAML and JSON have `true` and `1`. A version such as 1.10 is not 1.1, though. */
function isSame(a: string | undefined, b: string | undefined): boolean {
  const plain = (value = ''): string =>
    value
      .trim()
      .replace(/^(true|false)$/i, (flag) => flag.toLowerCase())
      .replace(/^(\d+)\.0$/, '$1');
  return plain(a) === plain(b);
}

/** Messages go to Slack, and a container's environment may hold anything. */
function describe(path: string, value: string | undefined, expected: string | undefined): Difference {
  if (SECRET_KEY.test(path)) return { path, words: `${path} differs` };
  const shown = (text: string | undefined): string =>
    text === undefined ? 'unset' : JSON.stringify(text.length > MAX_VALUE ? `…${text.slice(-MAX_VALUE)}` : text);
  return { path, words: `${path} is ${shown(value)} in place of ${shown(expected)}` };
}

function badDeclaration(model: string): RuleGap<'bad-declaration'> {
  const message = `The declared deployment of ${shortName(model)} is not a JSON object with settings in it.`;
  return {
    kind: 'bad-declaration',
    subject: model,
    message,
    fix: 'Write regate.deployment like {"EnableCapture": true}.',
  };
}
