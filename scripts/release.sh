#!/usr/bin/env bash
# Builds an archive for each platform, and their checksums, into dist/.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# >= 2)) || die "usage: scripts/release.sh VERSION OS/ARCH..."
version=$1
shift
[[ $version =~ ^[A-Za-z0-9._+-]+$ ]] || die "the version is '$version'; it may have only letters, digits and . _ + -"

cd "$root"
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
stage=$(mktemp -d "${TMPDIR:-/tmp}/bronzed-release.XXXXXX")
trap 'rm -rf "$stage"' EXIT

# libzstd needs a C compiler for the target. Go's own CC_FOR_linux_arm64 and the like name one.
compiler_for() {
	local named=CC_FOR_${1/\//_}
	case ${!named:+named}:$host:$1 in
	named:*) echo "${!named}" ;;
	":$host:$host" | :darwin/*:darwin/*) go env CC ;;
	*:linux/amd64) command -v x86_64-linux-gnu-gcc || true ;;
	*:linux/arm64) command -v aarch64-linux-gnu-gcc || true ;;
	esac
}

build() {
	local platform=$1 into=$2 cgo=1 commands=(./cmd/bronzed) compiler
	compiler=$(compiler_for "$platform")
	if [[ -z $compiler ]]; then
		cgo=0
		say "with no C compiler for $platform, its daemon gets a slower zstd; set CC_FOR_${platform/\//_}"
	fi
	if [[ $platform == "$host" ]]; then commands+=(./cmd/bronzed-sandbox); fi
	CC=$compiler CGO_ENABLED=$cgo GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -trimpath -tags disable_grpc_modules -ldflags "-s -w -X main.stamp=$version" \
		-o "$into/" "${commands[@]}"
}

build "$host" "$stage/host"
mkdir -p "$stage/completions" dist
for shell in bash zsh fish; do
	"$stage/host/bronzed" completion "$shell" >"$stage/completions/bronzed.$shell"
done

archives=()
for platform; do
	name=bronzed_${version}_${platform/\//_}
	say "building $name"
	if [[ $platform == "$host" ]]; then mv "$stage/host" "$stage/$name"; else build "$platform" "$stage/$name"; fi
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs "$stage/completions" "$stage/$name"
	mkdir -p "$stage/$name/deploy" "$stage/$name/packs/studio"
	cp -R packs/shop "$stage/$name/packs"
	cp -R packs/studio/{README.md,docs,contracts} "$stage/$name/packs/studio"
	cp -R deploy/{grafana,kubernetes,prometheus} "$stage/$name/deploy"
	COPYFILE_DISABLE=1 tar -C "$stage" -czf "dist/$name.tar.gz" "$name" # or macOS adds ._ files
	archives+=("$name.tar.gz")
done

cd dist
if command -v sha256sum >/dev/null; then sha256sum "${archives[@]}"; else shasum -a 256 "${archives[@]}"; fi | tee "bronzed_${version}_checksums.txt"
