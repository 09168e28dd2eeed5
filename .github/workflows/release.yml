# A tag such as v0.1.0 drafts a release with a wheel and an archive for each platform, and an image for Linux.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.100"
          manylinux: "2_28"
          args: --release --out dist
      - name: Install the wheel, and use it
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install dist/*.whl
          scripts/try-install "$RUNNER_TEMP/venv/bin/mcpyard"
      - name: Check that the tag is the program's version
        if: github.ref_type == 'tag'
        run: test "$("$RUNNER_TEMP/venv/bin/mcpyard" --version)" = "mcpyard ${GITHUB_REF_NAME#v}"
      - name: Pack the same binary as an archive
        run: |
          mkdir -p "$RUNNER_TEMP/pack/mcpyard"
          cp -R "$RUNNER_TEMP/venv/bin/mcpyard" LICENSE README.md docs examples "$RUNNER_TEMP/pack/mcpyard"
          tar -czf "$RUNNER_TEMP/mcpyard-$TARGET.tar.gz" -C "$RUNNER_TEMP/pack" mcpyard
          cp dist/*.whl "$RUNNER_TEMP"
      - name: Build the image from the same binary, use it, and pack it
        if: runner.os == 'Linux'
        run: |
          docker build --tag mcpyard --file deploy/Containerfile "$RUNNER_TEMP/pack/mcpyard"
          docker run --detach --name trial --read-only --tmpfs /tmp:exec --health-interval 1s mcpyard
          timeout 60 sh -c 'until docker ps | grep -F "(healthy)"; do sleep 1; done'
          docker exec trial mcpyard add time --pypi mcp-server-time
          docker exec trial mcpyard call time-get_current_time '{"timezone": "UTC"}'
          docker stop trial
          docker save mcpyard | gzip >"$RUNNER_TEMP/mcpyard-image-$TARGET.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ${{ runner.temp }}/mcpyard-*
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum mcpyard-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes mcpyard-* SHA256SUMS
