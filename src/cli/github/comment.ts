import { z } from 'zod';

const PAGE_SIZE = 100;
const MAX_PAGES = 30;
const TIMEOUT_MS = 30_000;

export interface PullRequest {
  apiUrl: string;
  repository: string;
  number: number;
  token: string;
}

const comments = z.array(z.object({ id: z.number(), body: z.string().nullish() }));

/** Edits the comment that starts with the marker, or posts one. A quotation of it starts otherwise, and is left alone. */
export async function keepComment(pull: PullRequest, marker: string, report: string): Promise<void> {
  const issues = `${pull.apiUrl}/repos/${pull.repository}/issues`;
  const call = async (method: string, url: string, body?: object): Promise<unknown> => {
    const response = await fetch(url, {
      method,
      headers: { Authorization: `Bearer ${pull.token}`, Accept: 'application/vnd.github+json', 'User-Agent': 'regate' },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (!response.ok) throw new Error(`GitHub answered ${response.status}`);
    return response.json();
  };

  const comment = { body: `${marker}\n${report}` };
  for (let page = 1; page <= MAX_PAGES; page++) {
    const some = comments.parse(
      await call('GET', `${issues}/${pull.number}/comments?per_page=${PAGE_SIZE}&page=${page}`),
    );
    const ours = some.find(({ body }) => body?.startsWith(marker));
    if (ours) {
      await call('PATCH', `${issues}/comments/${ours.id}`, comment);
      return;
    }
    if (some.length < PAGE_SIZE) break;
  }
  await call('POST', `${issues}/${pull.number}/comments`, comment);
}
