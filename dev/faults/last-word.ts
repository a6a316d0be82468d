import { createHash } from 'node:crypto';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { groupBy } from '../../src/core/support/collections.ts';
import { listSome } from '../../src/core/support/text.ts';
import { nameOf, shortName } from '../../src/core/urn/urn.ts';
import { Belief, STANDINGS } from './belief.ts';
import type { Reading, Standing, Statement } from './slack-reading.ts';

/** A digest's statements about one cause concern different models, so none may end what another has just opened. */
const IN_TURN: Standing[] = ['clear', 'unchecked', 'worse', 'open'];

/** What a reader of the channel believes, worked out from its messages alone. Models go by their names. */
export class LastWord {
  readonly #models: readonly string[];
  readonly #beliefs = new Map<string, Belief>();
  readonly #lastHeadlines = new Map<string, string>();
  /** Of a cause that no message has named. */
  #unnamed: Belief;

  constructor(models: readonly string[]) {
    this.#models = models.map(nameOf);
    this.#unnamed = this.#believing(() => ['clear']);
  }

  /**
   * Returns the alert ids of which it said something that the reader already knew. It is read as news where it can be,
   * and as a repeat too where `mayRepeat` says that a fault gave cause for one.
   */
  hear({ statements, isWholeTruth, isCutShort }: Reading, mayRepeat = (_alert: string): boolean => false): string[] {
    if (isWholeTruth) this.#forget(['clear']);
    const repeated = [...groupBy(statements, ({ alert }) => alert)].flatMap(([alert, all]) => {
      const said = all
        .toSorted((a, b) => IN_TURN.indexOf(a.standing) - IN_TURN.indexOf(b.standing))
        .map((each) => ({ ...each, models: each.models?.filter((name) => this.#models.includes(name)) }));
      const before = this.#beliefIn(alert);
      const asNews = said.reduce<Belief | undefined>(
        (belief, each) => (each.isPromotion ? belief?.afterRepeat(each) : belief?.afterNews(each)),
        before,
      );
      const after =
        asNews && !mayRepeat(alert) ? asNews : said.reduce((belief, each) => belief.afterRepeat(each), before);
      this.#beliefs.set(alert, withTotal(after, said));
      this.#lastHeadlines.set(alert, said.map(({ headline }) => headline).join(' and '));
      return asNews || isWholeTruth ? [] : alert;
    });
    if (isCutShort) this.#forget(STANDINGS);
    return repeated;
  }

  /** Whether the reader must take the cause for gone. */
  isClosed(alert: string): boolean {
    return this.#beliefIn(alert).told[1] === 0;
  }

  /**
   * One sentence for each cause on which the reader cannot agree with the check. Slack is told of gaps only for a model
   * that has had another verdict than `unknown`, and `conclusive` are those known to have had one.
   */
  differences(reports: readonly ModelReport[], conclusive: readonly string[] = []): string[] {
    const allowed = this.#allowedBy(reports);
    const wrong = [...allowed].flatMap(([alert, standingsOf]) => {
      const belief = this.#beliefIn(alert);
      if (belief.within(standingsOf).isPossible) return [];
      const found = this.#models.filter((model) => standingsOf(model).includes('open'));
      const odd = [...belief.standings].flatMap(([model, some]) =>
        some.some((each) => standingsOf(model).includes(each)) ? [] : `${model} (${some.join(' or ')})`,
      );
      const what = reports.flatMap(causesOf).find((cause) => cause.alert === alert)?.what ?? 'it';
      const said = this.#lastHeadlines.get(alert) ?? 'nothing';
      return `alert ${alert}: Slack last said "${said}", which leaves ${[belief, ...odd.slice(0, 3)].join(', ')}; the check finds ${what} for ${listSome(found) || 'no model'}`;
    });
    const mayBeAffected = (model: string): boolean =>
      [...allowed.keys()].some((alert) =>
        this.#beliefIn(alert)
          .standings.get(nameOf(model))
          ?.some((each) => each !== 'clear'),
      );
    const unexplained = reports.filter(
      ({ urn, verdict }) => verdict === 'unknown' && conclusive.includes(urn) && !mayBeAffected(urn),
    );
    return [...wrong, ...unexplained.map(({ urn }) => `${shortName(urn)} has turned unknown, and Slack does not know`)];
  }

  /** Carries on from the check, so that a difference is counted once and a digest's doubt does not pile up. */
  settle(reports: readonly ModelReport[]): void {
    for (const [alert, standingsOf] of this.#allowedBy(reports)) {
      const agreeing = this.#beliefIn(alert).within(standingsOf);
      this.#beliefs.set(alert, agreeing.isPossible ? agreeing : this.#believing(standingsOf));
    }
    this.#unnamed = this.#unnamed.within(() => ['clear', 'unchecked']);
  }

  #beliefIn(alert: string): Belief {
    return this.#beliefs.get(alert) ?? this.#unnamed;
  }

  #believing(standingsOf: (model: string) => readonly Standing[]): Belief {
    return new Belief(new Map(this.#models.map((model) => [model, standingsOf(model)])));
  }

  #forget(standings: readonly Standing[]): void {
    this.#beliefs.clear();
    this.#unnamed = this.#believing(() => standings);
  }

  /** By alert. Whether a gap is told, and whether a finding went with its evidence, depend on a past that the check does not have. */
  #allowedBy(reports: readonly ModelReport[]): Map<string, (model: string) => Standing[]> {
    const byModel = new Map(
      reports.map((report) => [nameOf(report.urn), { causes: causesOf(report), hasGaps: report.gaps.length > 0 }]),
    );
    const found = [...byModel.values()].flatMap(({ causes }) => causes.map(({ alert }) => alert));
    const standingsOf = (alert: string, model: string): Standing[] => {
      const { causes = [], hasGaps = false } = byModel.get(model) ?? {};
      const cause = causes.find((each) => each.alert === alert);
      if (cause) return cause.isGap ? ['clear', 'open'] : ['open', 'worse'];
      return hasGaps ? ['clear', 'unchecked'] : ['clear'];
    };
    return new Map([...this.#beliefs.keys(), ...found].map((alert) => [alert, (model) => standingsOf(alert, model)]));
  }
}

/** In a digest, each statement about a cause counts the models of the others as they stood before. */
function withTotal(belief: Belief, [only, ...more]: readonly Statement[]): Belief {
  if (only?.others === undefined || more.length > 0) return belief;
  return belief.affecting(only.others + (only.standing === 'clear' ? 0 : only.count));
}

export function causesOf({ findings, gaps }: ModelReport): { alert: string; what: string; isGap: boolean }[] {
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
