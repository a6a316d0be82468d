// A block of ours inside a text that people edit. Its markers are plain sentences, since editors drop HTML comments.

interface Block {
  /** What its first line says in brackets. */
  label: string;
  start: number;
  end: number;
}

const ADVICE = 'It is rewritten as things change, so write outside it.';

/** The tightest pair of markers. Beside a marker that was deleted or copied, and after the closing one, is people's text. */
export function findBlock(text: string, name: string): Block | undefined {
  const openings = [...text.matchAll(new RegExp(`^[*_]*Report by ${name} \\(([^()\\n]*)\\)`, 'gm'))];
  const closings = [...text.matchAll(new RegExp(`^[*_]*End of the ${name} report\\.( ${ADVICE})?[*_]?`, 'gm'))];
  const closing = closings.find(({ index }) => index > (openings[0]?.index ?? Infinity));
  const opening = openings.findLast(({ index }) => index < (closing?.index ?? 0));
  return (
    closing && opening && { label: opening[1] ?? '', start: opening.index, end: closing.index + closing[0].length }
  );
}

/** In the place of the old one, else at the end. No line of `body` may start like a marker. */
export function withBlock(text: string, name: string, label: string, body: string): string {
  const block = `**Report by ${name} (${label})**\n\n${body}\n\n*End of the ${name} report. ${ADVICE}*`;
  const old = findBlock(text, name);
  if (old) return text.slice(0, old.start) + block + text.slice(old.end);
  return text === '' ? block : `${text}\n\n${block}`;
}

export function withoutBlock(text: string, name: string): string {
  const old = findBlock(text, name);
  if (!old) return text;
  const [above, below] = [text.slice(0, old.start), text.slice(old.end)];
  return (/^[^\n]/.test(below) ? above : above.replace(/\n\n$/, '')) + below;
}
