const MASK = '[secret]';
/** A shorter one, such as `redis`, may be a word of our own or of the catalog, and could then be read from the gaps. */
const SHORTEST_EVERYWHERE = 8;

/** Longest first, so that a secret which holds another is masked whole. */
let spellings: string[] = [];
let shortSpellings: string[] = [];

/** From now on this text is masked, also as JSON, a URL or basic authentication would spell it. Returns the text. */
export function keepSecret(secret: string): string {
  if (secret === '') return secret;
  const bytes = Buffer.from(secret);
  const added = [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
  ];
  const withAdded = (known: string[]): string[] =>
    [...new Set([...known, ...added])].sort((a, b) => b.length - a.length);
  if (secret.length < SHORTEST_EVERYWHERE) shortSpellings = withAdded(shortSpellings);
  else spellings = withAdded(spellings);
  return secret;
}

/** For an address that is itself the credential, as a webhook's is. A server's error often quotes only the path. */
export function keepAddressSecret(address: string): void {
  const { pathname, search } = new URL(address);
  for (const part of [address, pathname + search]) if (part !== '/') keepSecret(part);
}

/** The text without any secret that this process has read from its configuration. */
export function scrub(text: string): string {
  return spellings.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}

/** For what a server or a library said, which may quote a secret of any length. A short one counts where it stands as a word. */
export function scrubQuoted(text: string): string {
  return shortSpellings.reduce((rest, secret) => {
    const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    return rest.replace(new RegExp(`(?<=^|[^a-zA-Z\\d]|%[\\dA-F]{2})${literal}(?![a-zA-Z\\d])`, 'g'), MASK);
  }, scrub(text));
}

/** The first line of what a server said, cut only once no secret is left that the cut could leave half of. */
export function quoteOf(said: string, length: number): string {
  return (scrubQuoted(said).split('\n')[0] ?? '').slice(0, length);
}

/** Like `scrub`, for a line of JSON that has to stay valid. */
export function scrubJsonLine(line: string): string {
  if (scrub(line) === line) return line;
  return line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, (quoted) => JSON.stringify(scrub(JSON.parse(quoted) as string)));
}
