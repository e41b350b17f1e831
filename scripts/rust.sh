#!/usr/bin/env bash
# Formats or lints the benchmark's Rust consumer.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

if ! command -v cargo >/dev/null; then
	echo "Rust is skipped: there is no cargo on PATH" >&2
	exit
fi
cd "$root/test/bench/peers/rust"

# Clippy links nothing. Settings for a C library take the place of its build script, which would compile for minutes.
clippy() {
	local host library overrides=()
	host=$(rustc --print host-tuple)
	for library in mimalloc rdkafka zstd; do
		overrides+=(--config "target.$host.$library.rustc-link-lib=[]")
	done
	cargo clippy --quiet --locked --target-dir "$root/.cache/clippy" "${overrides[@]}" -- --deny warnings
}

case ${1-} in
format) cargo fmt ;;
lint)
	cargo fmt --check
	clippy
	;;
*) die "usage: scripts/rust.sh format|lint" ;;
esac
