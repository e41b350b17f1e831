#!/usr/bin/env bash
# Runs fake-gcs-server, an emulator of Google Cloud Storage, on loopback, for tests.
set -euo pipefail

# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

# As a tool of this module, it shares the build of Google's SDK with the daemon.
find_program() { program=$(cd "$root" && go tool -n fake-gcs-server); }

serve() {
	exec "$program" -scheme http -host 127.0.0.1 -port "$port" -public-host "$address" -external-url "http://$address" \
		-backend filesystem -filesystem-root "$data" -log-level error
}

is_ready() {
	[[ $(request --header 'Content-Type: application/json' --data "{\"name\":\"$bucket\"}" "http://$address/storage/v1/b") =~ 200|409 ]]
}

variables() {
	cat <<TEXT
BRONZED_TEST_GCS=gs://$bucket
STORAGE_EMULATOR_HOST=$address
TEXT
}

main gcs 14443 1 "$@"
