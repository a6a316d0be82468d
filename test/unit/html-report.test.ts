import { readFileSync } from 'node:fs';
import { h } from 'preact';
import { renderToString } from 'preact-render-to-string';
import { expect, test } from 'vitest';
import { PII, column, columnTagged, dataset, lineage, mlModel, model, table } from '../../dev/harness/estate.ts';
import { checkWithLineage } from '../../src/commands/check/check.ts';
import { diffReports } from '../../src/core/gate/diff.ts';
import { SetupError } from '../../src/core/support/errors.ts';
import type { Diff } from '../../src/store/diff-stream.ts';
import { ModelView, type ModelViewProps } from '../../src/web/report/model-view.tsx';
import { offlineReport } from '../../src/web/report/offline-report.tsx';
import { NOW, asProposals, churn, gate, healthy, mart, raw, scratchFile, waiver } from '../support/gate.ts';
import { SCRIPT_NAME, checkAsHtml, markedUp } from '../support/html-report.ts';

const blocked = [...healthy(), columnTagged(raw, 'amount', PII)];
const textOf = (html: string) => html.replace(/<(script|style)[^]*?<\/\1>/g, '').replace(/<[^>]+>/g, '');
const viewed = (props: ModelViewProps) => renderToString(h(ModelView, props));
const embedded = (html: string) =>
  JSON.parse(/<script type="application\/json" id="views">(.*?)<\/script>/.exec(html)![1]!);

test.for([
  [0, healthy(), 'Every rule that applies had its evidence and found nothing'],
  [1, blocked, 'Blocked by 1 findingsnowflake:raw#amount is labelled PII'],
  [3, model(churn), 'could not be checkedmlflow:churn reaches no data'],
] as const)('--format html exits with %i, and leads with the reason', async ([code, records, words]) => {
  const result = await checkAsHtml([...records]);
  expect(result).toMatchObject({ code, stderr: '' });
  expect(textOf(result.stdout)).toContain(words);
  expect(textOf(result.stdout)).toContain('waivers were not consulted');
});

test('no verdict, no file', async () => {
  expect(await checkAsHtml(healthy(), ['chrun'])).toMatchObject({ code: 2, stdout: '' });
});

test('a name cannot open or close an element or a comment, and survives in the embedded data', async () => {
  const named = mlModel('</title><h1>\u202e');
  const { stdout } = await checkAsHtml([...markedUp(), ...model(named, [mart])], [named]);
  expect(stdout.match(/<\/?(script|title>\n|h1|img|!--)/g)).toEqual([
    '</title>\n',
    '<h1',
    '</h1',
    '<script',
    '</script',
    '<script',
    '</script',
  ]);
  expect(textOf(stdout)).not.toContain('\u202e');
  expect(stdout.slice(0, stdout.indexOf('<script'))).not.toMatch(/ style=/);
  expect(embedded(stdout).views[0].report.findings.map(({ subject }) => subject)).toContain(column(raw, SCRIPT_NAME));
});

test('of many models all are listed and the worst twenty drawn, unless --full', async () => {
  const passing = Array.from({ length: 24 }, (_, i) => mlModel(`a${i}`));
  const records = [...blocked, ...passing.flatMap((urn) => model(urn, [column(mart, 'contact')]))];
  const { stdout } = await checkAsHtml(records, ['--all']);
  expect(stdout.match(/<tr><td>/g)).toHaveLength(25);
  expect(embedded(stdout).views).toHaveLength(20);
  expect(embedded(stdout).views[0].report.urn).toBe(churn);
  expect(textOf(stdout)).toContain('Drawn below: the worst 20.');
  expect(embedded((await checkAsHtml(records, ['--all', '--full'])).stdout).views).toHaveLength(25);
});

test('a lineage that cannot be read costs the graph, and not the report', async () => {
  const records = [...blocked, ...model(mlModel('other'), [mart])];
  const { report } = await checkWithLineage({
    all: true,
    from: [scratchFile('c.json', JSON.stringify(asProposals(records)))],
  });
  const warnings: string[] = [];
  const lineageOf = () => Promise.reject(new SetupError('DataHub is away.'));
  const html = await offlineReport({ report, lineageOf }, { warn: (message) => warnings.push(message) });
  expect(warnings).toEqual([expect.stringMatching(/lineage could not be read.*DataHub is away/)]);
  expect(textOf(html).match(/lineage could not be read/g)).toHaveLength(2);
  expect(textOf(html)).toContain('snowflake:mart is fed by snowflake:raw');
});

test('names link into DataHub only under an http address', async () => {
  const { stdout } = await checkAsHtml(blocked, ['churn'], { DATAHUB_UI_URL: 'https://hub.example.com' });
  expect(stdout).toMatch(/href="https:\/\/hub\.example\.com\/dataset\/[^"]+raw[^"]+highlightedPath=amount"/);
  expect(viewed({ report: await gate(blocked), uiUrl: 'javascript:alert(1)//' })).not.toContain('href');
});

test('a long name is cut in a message, unless another on the path would read the same', async () => {
  const [first, second] = ['landing', 'staging'].map((zone) => dataset(`warehouse_of_the_company.${zone}.orders`));
  const report = await gate([
    ...table(first!, ['email'], NOW),
    columnTagged(first!, 'email', PII),
    ...model(churn, [first!]),
  ]);
  expect(textOf(viewed({ report }))).toContain('snowflake:…orders#email is labelled PII');
  report.findings[0]!.path.splice(1, 0, column(second!, 'email'));
  expect(textOf(viewed({ report }))).toContain('landing.orders#email is labelled PII');
});

test('waivers, overrides and a choice that is gone are told', async () => {
  const report = await gate(blocked, { waivers: [waiver({ rule: 'pii' })] });
  const terms = { by: 'ana', reason: 'launch', granted: '2027-01-15T10:00:00Z', expires: '2027-01-15T14:00:00Z' };
  const overrides = [{ ...terms, id: '1', model: churn, covers: [], uncovered: [], status: 'applied' as const }];
  const text = textOf(viewed({ report, overrides, chosen: 'pii/column/gone' }));
  expect(text).toMatch(
    /Nothing is open · 1 waived.*overridden by ana.*not in this verdict.*critical, waived.*Waived by privacy/,
  );
});

test('a failing rule is marked as blocking only if it blocks', async () => {
  const report = await gate(blocked);
  const lesser = { ...report, findings: report.findings.map((finding) => ({ ...finding, blocking: false })) };
  const markOfPii = (each: typeof report) =>
    /<dt><span class="badge tone-(\w+)"(?:(?!<dt>).)*<dd>pii</.exec(viewed({ report: each }))?.[1];
  expect([report, lesser].map(markOfPii)).toEqual(['block', 'warn']);
});

test('the timeline does not call a finding fixed when its evidence went', async () => {
  const [pass, block] = [await gate(healthy()), await gate(blocked)];
  const blind = await gate([...blocked, lineage(mart, [raw])]);
  const cause = {
    kind: 'change' as const,
    changes: [{ urn: raw, aspect: 'globalTags', actor: 'urn:li:corpuser:ana', topic: 't' }],
  };
  const history = [
    [block, blind],
    [block, pass],
    [pass, block],
  ].map(([before, after]): Diff => ({
    ...diffReports(churn, before, after)!,
    schemaVersion: 1,
    time: new Date(NOW).toISOString(),
    cause,
  }));
  expect(textOf(viewed({ report: blind, history: { diffs: history, waivers: [] } }))).toMatch(
    /block →unknown.*No longer checkable: pii.*block →pass.*Fixed: pii.*pass →block.*ana changed the tags of snowflake:raw.*Found: critical pii/,
  );
  const after = (changes: typeof cause.changes) =>
    textOf(
      viewed({ report: blind, history: { diffs: [{ ...history[0]!, cause: { ...cause, changes } }], waivers: [] } }),
    );
  expect(after(cause.changes)).not.toContain('among other');
  expect(after([...cause.changes, ...cause.changes])).toContain('of snowflake:raw, among other changes');
});

test.for(['light', 'dark'])('the %s tokens have the contrast of WCAG AA', (theme) => {
  const css = readFileSync(new URL('../../src/web/report/base.css', import.meta.url), 'utf8');
  const part = theme === 'light' ? css.slice(0, css.indexOf('@media')) : css;
  const colours = Object.fromEntries([...part.matchAll(/--([\w-]+): #(\w{6});/g)].map(([, name, hex]) => [name, hex]));
  const luminance = (name: string) =>
    [...Buffer.from(colours[name], 'hex')]
      .map((byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4))
      .reduce((sum, channel, i) => sum + channel * [0.2126, 0.7152, 0.0722][i]!, 0.05);
  const contrast = (a: string, b: string) => Math.max(luminance(a) / luminance(b), luminance(b) / luminance(a));
  const grounds = ['page', 'surface', 'surface-sunken'];
  const tones = Object.keys(colours).filter((name) => `${name}-soft` in colours);
  expect(tones).toHaveLength(7);
  for (const ink of ['text', 'text-muted', ...tones])
    for (const ground of [...grounds, ...(tones.includes(ink) ? [`${ink}-soft`] : [])])
      expect(contrast(ink, ground), `${ink} on ${ground}`).toBeGreaterThanOrEqual(4.5);
  for (const ground of grounds) expect(contrast('border-strong', ground), ground).toBeGreaterThanOrEqual(3);
});
