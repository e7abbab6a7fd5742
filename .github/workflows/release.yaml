# Publishes the image, the chart and the package from a tag. See "Releases" in docs/contributing.md.
name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions: {}

concurrency: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  # The only job that runs npm packages on the runner, so it may write nothing.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      image: ${{ steps.release.outputs.image }}
      charts: ${{ steps.release.outputs.charts }}
      prerelease: ${{ steps.release.outputs.prerelease }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@6044e13b5dc448c55e2357c09f80417699197238 # v6.2.0
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm ci --ignore-scripts
      - run: npm run build
      - name: Check the tag, and pack the chart and the package
        id: release
        run: node scripts/launch.js scripts/release/main.ts "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" "$RUNNER_TEMP/release" >>"$GITHUB_OUTPUT"
      - run: npm run typecheck
      - run: npm run test:unit
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: release
          path: ${{ runner.temp }}/release
          if-no-files-found: error

  image:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.build.outputs.image }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Log in
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Build and push
        run: |
          docker buildx create --driver docker-container --use
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE" --push \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .

  # Nothing that names the image is published until it has started on both architectures.
  smoke-test:
    needs: [build, image]
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    permissions:
      packages: read
    env:
      IMAGE: ${{ needs.build.outputs.image }}
    steps:
      - name: Log in
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - run: docker run --rm --read-only --network none "$IMAGE" node /app/controller.js --help

  publish:
    needs: [build, smoke-test]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: release
      - name: Push the chart
        env:
          TOKEN: ${{ github.token }}
          CHARTS: ${{ needs.build.outputs.charts }}
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm push chart/*.tgz "$CHARTS"
      - name: Publish the package, with the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ needs.build.outputs.prerelease }}
        run: |
          gh release create "$GITHUB_REF_NAME" package/*.tgz --repo "$GITHUB_REPOSITORY" \
            --verify-tag --prerelease="$PRERELEASE" --notes-file notes.md
