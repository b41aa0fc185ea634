#!/usr/bin/env bash
# Puts the archives, the packages and their checksums in dist/. `make dist` runs it.
set -euo pipefail
export VERSION=$1 ARCH STAGE

rm -rf dist
mkdir dist
for os in linux darwin; do
  for ARCH in amd64 arm64; do
    name=evenkeel_${VERSION}_${os}_${ARCH}
    STAGE=dist/$name
    GOOS=$os GOARCH=$ARCH make --no-print-directory build VERSION="$VERSION" BINARY="$STAGE/evenkeel"
    cp -R README.md CHANGELOG.md LICENSE docs "$STAGE"
    tar -C dist -czf "$STAGE.tar.gz" "$name"
    if [ $os = linux ]; then
      for format in deb rpm; do
        go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0 package --config deploy/packages/nfpm.yaml --packager $format --target dist
      done
    fi
    rm -r "$STAGE"
  done
done
(cd dist && shasum -a 256 evenkeel* >SHA256SUMS)
