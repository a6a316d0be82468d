import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { ModelReport } from '../core/gate/report.ts';

// Most of a report is lists of URNs, which change far less often than its findings, so they are stored apart.

/** The empty lists keep the keys in their order. */
export function splitReport(report: ModelReport): { rest: ModelReport; lineage: string } {
  const { upstreamDatasets, assumedSources, inputs } = report;
  return {
    rest: { ...report, upstreamDatasets: [], assumedSources: [], inputs: [] },
    lineage: JSON.stringify({ upstreamDatasets, assumedSources, inputs }),
  };
}

/** A report from format 1 is whole as it is. */
export function withLineage(rest: ModelReport | undefined, lineage: string | undefined): ModelReport | undefined {
  return rest && lineage ? Object.assign(rest, unpack(lineage)) : rest;
}

/** URNs repeat so much of each other that a list of them shrinks to a fraction. */
export function pack(json: string): string {
  return deflateRawSync(json, { level: 1, memLevel: 5 }).toString('base64');
}

/** Also takes a plain JSON list, which no Base64 text looks like. */
export function unpack(text: string): unknown {
  return JSON.parse(text.startsWith('[') ? text : inflateRawSync(Buffer.from(text, 'base64')).toString());
}
