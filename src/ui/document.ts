// The page as one HTML document that needs nothing else.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { PageData } from './view.ts';

/** Renders the page. With `data` it is a standalone file; without, it polls its server. */
export async function pageDocument(data?: PageData): Promise<string> {
  // The build puts these beside the bundle that holds this module.
  const asset = (name: string): Promise<string> => readFile(new URL(name, import.meta.url), 'utf8');
  const [script, style] = await Promise.all([asset('page.js'), asset('page.css')]);
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    `connect-src ${data ? "'none'" : "'self'"}`,
    'img-src data:',
    "base-uri 'none'",
  ];
  // With no "<" in it, no name or message can end the element.
  const json = JSON.stringify(data ?? null).replaceAll('<', '\\u003c');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Headwater</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<noscript>This page is drawn by JavaScript.</noscript>
<script type="application/json" id="data">${json}</script>
<script>${script}</script>
</body>
</html>
`;
}
