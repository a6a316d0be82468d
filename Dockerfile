FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json tsconfig.build.json ./
COPY src src
COPY workers workers
COPY dev/bundle.ts dev/bundle-node.ts dev/
RUN npm run build && chmod +x dist/src/cli/main.js && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends tini \
  && rm -rf /var/lib/apt/lists/* \
  && ln -s /app/dist/src/cli/main.js /usr/local/bin/regate
WORKDIR /app
# With a port, every role answers the health check. Set REGATE_HTTP_HOST=0.0.0.0 to reach it from outside.
ENV NODE_ENV=production REGATE_HTTP_PORT=8484
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/src/store/lua src/store/lua
COPY config/packs config/packs
# The user `node`, by number, which is what Kubernetes can check runAsNonRoot against.
USER 1000:1000
EXPOSE 8484
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.REGATE_HTTP_PORT}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "regate"]
CMD ["watch"]
