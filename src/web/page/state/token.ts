/** By path, since two installations can stand behind one host. */
const KEY = `regate token ${location.pathname}`;

// A browser that blocks storage throws. The token then lasts until the page is loaded again.

export function readToken(): string | undefined {
  try {
    return sessionStorage.getItem(KEY) ?? undefined;
  } catch {
    return undefined;
  }
}

export function storeToken(token: string | undefined): void {
  try {
    if (token === undefined) sessionStorage.removeItem(KEY);
    else sessionStorage.setItem(KEY, token);
  } catch {}
}
