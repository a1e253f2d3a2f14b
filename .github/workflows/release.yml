# A tag such as v0.2.0 publishes the files of scripts/package, and pushes the image.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag
        run: |
          source scripts/lib/setup.sh
          [[ $GITHUB_REF_NAME == "v$(project_version)" ]] || die "Cargo.toml has the version $(project_version)"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: azure/setup-helm@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo apt-get update -qq
      - run: scripts/package
      - run: sudo scripts/check-package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/quorate*
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      # One after the other, since both have the chart.
      - uses: actions/download-artifact@v4
        with:
          name: ubuntu-24.04-arm
      - uses: actions/download-artifact@v4
        with:
          name: ubuntu-24.04
      - name: Push the image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          buildah login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
          buildah manifest create images
          for archive in *.oci.tar; do
            buildah manifest add images "oci-archive:$archive"
          done
          buildah manifest push --all images "docker://$image"
      - name: Publish the files
        run: |
          sha256sum quorate* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" quorate* SHA256SUMS --repo "$GITHUB_REPOSITORY" --verify-tag \
            --notes "See [the changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
