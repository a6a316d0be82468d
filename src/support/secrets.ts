const MASK = '[secret]';
/** A shorter one, such as `redis`, would be masked in every ordinary word that holds it, and could be read from the gaps. */
const SHORTEST = 8;

/** Longest first, so that a secret which holds another is masked whole. */
let spellings: string[] = [];

/** From now on `scrub` masks this text, also as JSON, a URL or basic authentication would spell it. Returns the text. */
export function keepSecret(secret: string): string {
  if (secret.length < SHORTEST) return secret;
  const bytes = Buffer.from(secret);
  const added = [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
  ];
  spellings = [...new Set([...spellings, ...added])].sort((a, b) => b.length - a.length);
  return secret;
}

/** For an address that is itself the credential, as a webhook's is. A server's error often quotes only the path. */
export function keepAddressSecret(address: string): void {
  const { pathname, search } = new URL(address);
  for (const part of [address, pathname + search]) keepSecret(part);
}

/** The text without any secret that this process has read from its configuration. */
export function scrub(text: string): string {
  return spellings.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}

/** Like `scrub`, for a line of JSON that has to stay valid. */
export function scrubJsonLine(line: string): string {
  if (scrub(line) === line) return line;
  return line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, (quoted) => JSON.stringify(scrub(JSON.parse(quoted) as string)));
}
