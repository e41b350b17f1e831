#!/usr/bin/env bash
# Runs SeaweedFS, a real S3 server, on loopback, for tests.
set -euo pipefail

# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

version=4.18
access_key=bronzed
secret_key=not-a-secret

install_seaweedfs() { micromamba create --yes --quiet --prefix "$1" --channel conda-forge "seaweedfs=$version"; }

find_program() {
	program=$(command -v weed) && return
	local home=$root/.cache/s3/seaweedfs-$version
	[[ -f $home/.installed ]] || command -v micromamba >/dev/null ||
		die "neither weed nor micromamba is on PATH; install SeaweedFS $version or later, or micromamba, which fetches it"
	install_once "$home" install_seaweedfs
	program=$home/bin/weed
}

serve() {
	# The keys make the server check signatures.
	AWS_ACCESS_KEY_ID=$access_key AWS_SECRET_ACCESS_KEY=$secret_key \
		exec "$program" -logtostderr server -dir="$data" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
		-s3 -s3.port="$port" -s3.port.grpc=$((port + 1)) -s3.port.iceberg=0 \
		-filer -filer.port=$((port + 2)) -filer.port.grpc=$((port + 3)) \
		-volume.port=$((port + 4)) -volume.port.grpc=$((port + 5)) -volume.max=100 -volume.minFreeSpace=100MiB \
		-master.port=$((port + 6)) -master.port.grpc=$((port + 7)) -master.volumeSizeLimitMB=1000 -master.peers=none
}

# SeaweedFS names a socket after most of its ports, always in /tmp.
after_kill() {
	local used
	for ((used = port; used < port + port_count; used++)); do rm -f /tmp/seaweedfs-*-"$used".sock; done
}

s3() { request --aws-sigv4 aws:amz:us-east-1:s3 --user "$access_key:$secret_key" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"; }

# Once it has a volume, the master holds back writes until it is 15 seconds old.
# The first write makes that volume, so only a second shows that it is ready.
is_ready() {
	local url=http://$address/$bucket
	[[ $(s3 --request PUT "$url") =~ 200|409 ]] || return 1
	for _ in first second; do
		[[ $(s3 --request PUT --data-binary probe "$url/probe") == 200 ]] || return 1
	done
	[[ $(s3 --request DELETE "$url/probe") == 204 ]]
}

variables() {
	cat <<TEXT
BRONZED_TEST_S3=s3://$bucket?endpoint=http://$address&use_path_style=true&region=us-east-1
AWS_ACCESS_KEY_ID=$access_key
AWS_SECRET_ACCESS_KEY=$secret_key
TEXT
}

main s3 18333 8 "$@"
