// A block of ours inside a text that people edit. Its markers are plain sentences, since editors drop HTML comments.

export interface Block {
  /** What its first line says in brackets. */
  label: string;
  start: number;
  end: number;
}

/** The last opening before the closing counts: after an opening whose closing was deleted comes people's text. */
export function findBlock(text: string, name: string): Block | undefined {
  const closing = [...text.matchAll(new RegExp(`^[*_]*End of the ${name} report\\..*$`, 'gm'))].at(-1);
  const before = text.slice(0, closing?.index ?? 0);
  const opening = [...before.matchAll(new RegExp(`^[*_]*Report by ${name} \\(([^()\\n]*)\\).*$`, 'gm'))].at(-1);
  return (
    closing && opening && { label: opening[1] ?? '', start: opening.index, end: closing.index + closing[0].length }
  );
}

/** In the place of the old one, else at the end. No line of `body` may start like a marker. */
export function withBlock(text: string, name: string, label: string, body: string): string {
  const block = `**Report by ${name} (${label})**\n\n${body}\n\n*End of the ${name} report. It is rewritten as things change, so write outside it.*`;
  const old = findBlock(text, name);
  if (old) return text.slice(0, old.start) + block + text.slice(old.end);
  return text === '' ? block : `${text}\n\n${block}`;
}

export function withoutBlock(text: string, name: string): string {
  const old = findBlock(text, name);
  return old ? text.slice(0, old.start).replace(/\n\n$/, '') + text.slice(old.end) : text;
}
