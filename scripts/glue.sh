#!/usr/bin/env bash
# Runs moto, a mock of AWS, on loopback, for its Glue catalog.
set -euo pipefail

# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

find_program() { program=$("$root/scripts/tool.sh" iceberg-readers); }

# The last argument only lets server.sh know the process.
serve() { exec "$program" -c 'import sys, moto.server; moto.server.main(sys.argv[1:-1])' -H 127.0.0.1 -p "$port" "$data"; }

is_ready() { [[ $(request "http://$address/moto-api/data.json") == 200 ]]; }

# It takes any keys, and these are also s3.sh's.
variables() {
	cat <<TEXT
AWS_ENDPOINT_URL_GLUE=http://$address
AWS_ACCESS_KEY_ID=bronzed
AWS_SECRET_ACCESS_KEY=not-a-secret
TEXT
}

main glue 15000 1 "$@"
