name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

env:
  # The host of GitHub's container registry, which no context gives.
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  test:
    uses: ./.github/workflows/ci.yml
    permissions:
      contents: read

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Refuse a tag that the examples do not pin
        run: scripts/check-pins "$GITHUB_REF_NAME"
      - name: Refuse to start without a registry
        run: ': "${REGISTRY:?set the repository variable REGISTRY; see docs/installing.md}"'
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # which another workflow could have written
      - run: scripts/release "$GITHUB_REF_NAME" dist
      - uses: actions/upload-artifact@v6
        with:
          name: packages
          path: dist

  images:
    needs: [test, packages]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          - {image: gpu-reduce-server, file: server, target: server}
          - {image: gpu-reduce-runner, file: runner, target: cpu}
          - {image: gpu-reduce-runner-nvidia, file: runner, target: nvidia}
          - {image: gpu-reduce-runner-amd, file: runner, target: amd}
    env:
      IMAGE: ${{ matrix.image }}
      FILE: deploy/docker/${{ matrix.file }}.Dockerfile
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Make room for a GPU toolkit
        if: matrix.target == 'nvidia' || matrix.target == 'amd'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Build
        run: |
          version=${GITHUB_REF_NAME#v}
          name=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/$IMAGE:$version
          docker build --file "$FILE" --target "$TARGET" --build-arg "VERSION=$version" --tag "$name" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm --entrypoint gpu-reduce "$name" --version)" = "gpu-reduce $version"
          echo "NAME=$name" >>"$GITHUB_ENV"
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$NAME"
          docker inspect --format '{{index .RepoDigests 0}}' "$NAME" >"$IMAGE.digest"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.image }}
          path: ${{ matrix.image }}.digest

  # The one job that may write to the repository runs none of its code.
  publish:
    needs: images
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cat ./*.digest >IMAGES
          sha256sum IMAGES >>SHA256SUMS
          sha256sum --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.deb IMAGES SHA256SUMS
