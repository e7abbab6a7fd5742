# One image holds the controller, the agent and the runtime:
#   docker buildx build --platform linux/amd64,linux/arm64 --tag REGISTRY/headwater:0.1.0 --push .

# The bundles are plain JavaScript, so they are built once, on the builder's own architecture.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

# This stage runs no command, so building for another architecture needs no emulator.
FROM node:24-slim
LABEL org.opencontainers.image.title="Headwater" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /src/dist /app
COPY LICENSE /usr/share/doc/headwater/
WORKDIR /app
USER 65532:65532
ENTRYPOINT []
CMD ["node", "/app/controller.js"]
