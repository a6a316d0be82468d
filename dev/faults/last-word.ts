import { createHash } from 'node:crypto';
import { shortName } from '../../src/datahub/urn.ts';
import type { ModelReport } from '../../src/gate/report.ts';
import { distinctBy, groupBy } from '../../src/support/collections.ts';
import type { Reading, Standing, Statement } from './slack-reading.ts';

/** How one cause stands for each model. */
type View = readonly Standing[];

const STANDINGS: Standing[] = ['clear', 'open', 'worse', 'unchecked'];
const NEWS_AFTER: Record<Standing, Standing[]> = {
  open: ['clear', 'unchecked'],
  worse: ['open'],
  unchecked: ['open', 'worse'],
  clear: ['open', 'worse', 'unchecked'],
};

/**
 * What a reader of the channel believes, worked out from its messages alone. A digest counts a cause's models without
 * naming them, so each cause has every view that fits what was said.
 */
export class LastWord {
  readonly #models: readonly string[];
  readonly #views = new Map<string, View[]>();
  readonly #lastHeadlines = new Map<string, string>();
  /** Of a cause that no message has named. */
  #unnamed: View[];

  constructor(models: readonly string[]) {
    this.#models = models;
    this.#unnamed = this.#everyView(() => ['clear']);
  }

  /**
   * Returns the alert ids of which it said something that the reader already knew. A digest is read as news where it
   * can be, and as a repeat too where `mayRepeat` says that a fault gave cause for one.
   */
  hear({ statements, isWholeTruth, isCutShort }: Reading, mayRepeat = (_alert: string): boolean => false): string[] {
    if (isWholeTruth) this.#forget(['clear']);
    const byAlert = groupBy(statements, ({ alert }) => alert);
    const repeated = [...byAlert].flatMap(([alert, said]) => {
      const before = this.#viewsOf(alert);
      const opensAfresh = said.some(({ standing, isAlone, models }) => standing === 'open' && isAlone && !models);
      const asNews = before
        .filter((view) => !opensAfresh || !view.includes('open'))
        .flatMap((view) => this.#after(view, said, true));
      const isNews = asNews.length > 0;
      const after = isNews && !mayRepeat(alert) ? asNews : before.flatMap((view) => this.#after(view, said, false));
      this.#views.set(alert, distinctBy(after, String));
      this.#lastHeadlines.set(alert, said.map(({ headline }) => headline).join(' and '));
      return isNews || isWholeTruth ? [] : alert;
    });
    if (isCutShort) this.#forget(STANDINGS);
    return repeated;
  }

  /**
   * One sentence for each cause on which no view agrees with the check. Slack is told of gaps only for a model that has
   * had another verdict than `unknown`, and `conclusive` are those known to have had one.
   */
  differences(reports: readonly ModelReport[], conclusive: readonly string[] = []): string[] {
    const wrong = this.#alertsIn(reports).flatMap((alert) => {
      if (this.#agreeing(alert, reports).length > 0) return [];
      const found = reports.flatMap((report) =>
        causesOf(report).flatMap((cause) => (cause.alert === alert ? `${shortName(report.urn)} (${cause.what})` : [])),
      );
      const said = this.#lastHeadlines.get(alert) ?? 'nothing';
      const views = this.#viewsOf(alert).slice(0, 3).join(' or ');
      return `alert ${alert}: Slack last said "${said}", which leaves the models ${views}; the check finds it for ${[...new Set(found)].join(', ') || 'no model'}`;
    });
    const unexplained = reports.filter(
      ({ urn, verdict }) => verdict === 'unknown' && conclusive.includes(urn) && !this.#mayBeAffected(urn, reports),
    );
    return [...wrong, ...unexplained.map(({ urn }) => `${shortName(urn)} has turned unknown, and Slack does not know`)];
  }

  /** Carries on from the check, so that a difference is counted once and a digest's doubt does not pile up. */
  settle(reports: readonly ModelReport[]): void {
    for (const alert of this.#alertsIn(reports)) {
      const agreeing = this.#agreeing(alert, reports);
      this.#views.set(alert, agreeing.length > 0 ? agreeing : this.#everyView(this.#allowedBy(reports, alert)));
    }
    this.#unnamed = this.#unnamed.filter((view) => view.every((each) => each === 'clear' || each === 'unchecked'));
  }

  #viewsOf(alert: string): View[] {
    return this.#views.get(alert) ?? this.#unnamed;
  }

  #forget(standings: Standing[]): void {
    this.#views.clear();
    this.#unnamed = this.#everyView(() => standings);
  }

  /** Every way to share the statements out among the models. Each model is in one at most. */
  #after(view: View, statements: readonly Statement[], mustBeNews: boolean): View[] {
    const share = (i: number, left: readonly number[]): View[] => {
      const [model, standing] = [this.#models[i], view[i]];
      if (!model || !standing) return left.every((count) => count === 0) ? [[]] : [];
      const told = statements.flatMap((statement, j) => {
        const count = left[j] ?? 0;
        const isAbout = count > 0 && (statement.models?.includes(shortName(model)) ?? true);
        if (!isAbout || (mustBeNews && !NEWS_AFTER[statement.standing].includes(standing))) return [];
        return share(i + 1, left.with(j, count - 1)).map((rest) => [statement.standing, ...rest]);
      });
      return [...told, ...share(i + 1, left).map((rest) => [standing, ...rest])];
    };
    return share(
      0,
      statements.map(({ count }) => count),
    );
  }

  #alertsIn(reports: readonly ModelReport[]): string[] {
    return [...new Set([...this.#views.keys(), ...reports.flatMap(causesOf).map(({ alert }) => alert)])];
  }

  #agreeing(alert: string, reports: readonly ModelReport[]): View[] {
    const allowed = this.#models.map(this.#allowedBy(reports, alert));
    return this.#viewsOf(alert).filter((view) => view.every((standing, i) => allowed[i]?.includes(standing)));
  }

  /** Whether a gap is told, and whether a finding went with its evidence, depend on a past that the check does not have. */
  #allowedBy(reports: readonly ModelReport[], alert: string): (model: string) => Standing[] {
    return (model) => {
      const report = reports.find(({ urn }) => urn === model);
      const cause = report && causesOf(report).find((each) => each.alert === alert);
      if (cause) return cause.isGap ? ['clear', 'open'] : ['open', 'worse'];
      return report?.gaps.length ? ['clear', 'unchecked'] : ['clear'];
    };
  }

  #mayBeAffected(model: string, reports: readonly ModelReport[]): boolean {
    const i = this.#models.indexOf(model);
    return this.#alertsIn(reports).some((alert) => this.#viewsOf(alert).some((view) => view[i] !== 'clear'));
  }

  #everyView(standingsOf: (model: string) => Standing[]): View[] {
    return this.#models.reduce<View[]>(
      (views, model) => views.flatMap((view) => standingsOf(model).map((standing) => [...view, standing])),
      [[]],
    );
  }
}

function causesOf({ findings, gaps }: ModelReport): { alert: string; what: string; isGap: boolean }[] {
  const idOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 12);
  return [
    ...findings
      .filter(({ blocking }) => blocking)
      .map(({ rule, subject }) => ({
        alert: idOf(`finding ${rule} ${subject}`),
        what: `${rule} at ${shortName(subject)}`,
        isGap: false,
      })),
    ...gaps
      .filter(({ required, waived }) => required && !waived)
      .map(({ subject }) => ({ alert: idOf(`gap  ${subject}`), what: `a gap at ${shortName(subject)}`, isGap: true })),
  ];
}
