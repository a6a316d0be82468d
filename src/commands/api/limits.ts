/** What the API allows. The OpenAPI document states them, and so does docs/formats.md. */
export const LIMITS = {
  bodyBytes: 1024 * 1024,
  answerMs: 60_000,
  /** Questions that gate models are answered one at a time. */
  waitingQuestions: 8,
  streams: 100,
  /** For a stream's client to take what was last written. */
  slowClientMs: 30_000,
} as const;

export const BASE_PATH = '/api/v1';
