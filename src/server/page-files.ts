import { digestOf } from '../core/support/digest.ts';
import { readBundle } from '../util/bundles.ts';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make trusted markup, the browser refuses to parse any text as HTML.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'Content-Security-Policy': POLICY.join('; '),
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-cache',
};

const DOCUMENT = `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>regate</title>
    <link rel="icon" href="icon.svg">
    <link rel="stylesheet" href="page.css">
    <script src="page.js" defer></script>
  </head>
  <body>
    <noscript>This page needs scripts. For a report that does not, run regate check --format html.</noscript>
  </body>
</html>
`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">
  <rect width="16" height="16" rx="4" fill="#1d56c9"/>
  <path d="M4.5 12.5v-9m7 0v9m-7-6.5h7m-7 3.5h7" stroke="#fff" stroke-width="1.7" stroke-linecap="round"/>
</svg>
`;

function file(type: string, read: () => string): (ifNoneMatch?: string) => Response {
  let loaded: { body: string; tag: string } | undefined;
  return (ifNoneMatch) => {
    if (!loaded) {
      const body = read();
      loaded = { body, tag: `"${digestOf(body).slice(0, 16)}"` };
    }
    const headers = { ...HEADERS, 'Content-Type': `${type}; charset=utf-8`, ETag: loaded.tag };
    return ifNoneMatch?.includes(loaded.tag)
      ? new Response(null, { status: 304, headers })
      : new Response(loaded.body, { headers });
  };
}

/** By path. They are the same for every installation and hold nothing of the catalog, which only the API gives. */
export const PAGE_FILES = {
  '/': file('text/html', () => DOCUMENT),
  '/page.js': file('text/javascript', () => readBundle('page.js')),
  '/page.css': file('text/css', () => readBundle('page.css')),
  '/icon.svg': file('image/svg+xml', () => ICON),
};
