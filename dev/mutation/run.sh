#!/usr/bin/env bash
# Stryker is installed apart from the project's own packages, so that `npm ci` does not pay for it.
set -euo pipefail
cd "$(dirname "$0")/../.."
version=9.6.1
folder=.cache/mutation

if ! grep -qs "\"version\": \"$version\"" "$folder/node_modules/@stryker-mutator/core/package.json"; then
  # Without peers, the runner finds the project's own vitest.
  npm install --prefix "$folder" --legacy-peer-deps --ignore-scripts --no-audit --no-fund --save-exact \
    "@stryker-mutator/core@$version" "@stryker-mutator/vitest-runner@$version"
fi
exec "$folder/node_modules/.bin/stryker" run dev/mutation/stryker.config.mjs "$@"
