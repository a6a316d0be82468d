import { expect, test } from 'vitest';
import { Progress } from '../../src/util/progress.ts';

function drawn(isTTY: boolean) {
  const writes: string[] = [];
  const progress = new Progress({ isTTY, write: (text: string) => writes.push(text) > 0 }, () => {});
  progress.show('Gating models', 1, 3);
  progress.write('a log line\n');
  progress.end();
  return writes;
}

test('on a terminal the bar stays below the log and is erased at the end', () => {
  const bar = `${'█'.repeat(10)}${'░'.repeat(20)} Gating models 1/3`;
  expect(drawn(true)).toEqual([`\r\u001b[K${bar}`, `\r\u001b[Ka log line\n${bar}`, '\r\u001b[K']);
});

test('anywhere else the log stays clean', () => {
  expect(drawn(false)).toEqual(['a log line\n']);
});
