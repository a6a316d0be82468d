import { followHits } from '../../src/core/cause/follow.ts';
import type { ModelReport } from '../../src/core/gate/report.ts';
import { entriesAfter } from '../../src/sinks/slack/entries.ts';

/** What Slack is owed for a model's first report, by cause. */
export const firstEntries = (report: ModelReport, now: number) =>
  entriesAfter(new Map(), { report, hits: followHits([], report, now), wasConclusive: true }, now);
