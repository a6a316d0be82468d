import { createHash } from 'node:crypto';
import { renderToString } from 'preact-render-to-string';
import type { Checked } from '../../commands/check/check.ts';
import type { ModelReport } from '../../core/gate/report.ts';
import { SetupError } from '../../core/support/errors.ts';
import { printable, unicodeEscape } from '../../core/support/text.ts';
import { shortName } from '../../core/urn/urn.ts';
import { tally, worstFirst } from '../../reports/digest.ts';
import { readBundle } from '../../util/bundles.ts';
import { ModelView, type ModelViewProps } from './model-view.tsx';
import { TopLevel } from './parts/heading.tsx';
import { HiddenNotices, ReportNotes, ReportSummary, anchorOf } from './report-summary.tsx';

const MAX_DRAWN = 20;
/** Of the drawn models' reports as JSON. Their share of the file is a few times that. */
const MAX_DRAWN_CHARACTERS = 1_000_000;

/** `check --format html`: one file that needs nothing else. Unless `full`, only the worst models are drawn. */
export async function offlineReport(
  checked: Checked,
  { full = false, warn }: { full?: boolean; warn: (message: string) => void },
): Promise<string> {
  const { report } = checked;
  const models = worstFirst(report.models);
  const views = await viewsOf(full ? models : affordable(models), checked, warn);
  const [only] = models.length === 1 ? models : [];
  const [script, style] = [inlinable(readBundle('report.js')), readBundle('report.css')];
  const policy = `default-src 'none'; script-src '${hashOf(script)}'; style-src '${hashOf(style)}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;

  const isShort = report.hidden.some(({ required }) => required);
  const title = isShort
    ? `${report.verdict}: models are hidden`
    : only
      ? `${only.verdict}: ${printable(shortName(only.urn))}`
      : tally(models);
  const body = (
    <>
      <main class="report">
        <HiddenNotices report={report} />
        {!only && models.length > 0 && (
          <ReportSummary report={report} models={models} drawn={views.length} full={full} />
        )}
        <TopLevel value={only ? 1 : 2}>
          {views.map((view, i) => (
            <div class="report-model" id={anchorOf(i)}>
              <ModelView {...view} />
            </div>
          ))}
        </TopLevel>
      </main>
      <ReportNotes report={report} />
    </>
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
${renderToString(<title>{`${title} · regate`}</title>)}
<style>${style}</style>
</head>
<body>
${renderToString(body)}
<script type="application/json" id="views">${embeddedJson({ level: only ? 1 : 2, views })}</script>
<script>${script}</script>
</body>
</html>
`;
}

function affordable(models: readonly ModelReport[]): ModelReport[] {
  let characters = 0;
  return models
    .slice(0, MAX_DRAWN)
    .filter((model, i) => (characters += JSON.stringify(model).length) <= MAX_DRAWN_CHARACTERS || i === 0);
}

/** The verdicts stand without their graphs, so a failed read costs only those, and is not tried again. */
async function viewsOf(
  models: readonly ModelReport[],
  checked: Checked,
  warn: (message: string) => void,
): Promise<ModelViewProps[]> {
  const views: ModelViewProps[] = [];
  let graphNote: string | undefined;
  for (const report of models) {
    let lineage: Awaited<ReturnType<Checked['lineageOf']>> | undefined;
    try {
      if (!graphNote) lineage = await checked.lineageOf(report);
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      graphNote = 'The lineage could not be read, so only the paths of findings and the places of gaps are drawn.';
      warn(`${graphNote} ${error.message}`);
    }
    const overrides = checked.report.overrides.filter(({ model }) => model === report.urn);
    views.push({ report, graph: lineage?.graph, uiUrl: lineage?.uiUrl ?? views[0]?.uiUrl, graphNote, overrides });
  }
  return views;
}

/** With no `<`, nothing in it can end the element or open a comment. */
function embeddedJson(value: unknown): string {
  return JSON.stringify(value).replace(/[<\u2028\u2029]/g, unicodeEscape);
}

/** esbuild escapes `</script` itself. A parser turns CR into LF before the browser takes the hash. */
function inlinable(script: string): string {
  return script.replace(/\r\n?/g, '\n');
}

function hashOf(text: string): string {
  return `sha256-${createHash('sha256').update(text).digest('base64')}`;
}
