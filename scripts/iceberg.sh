#!/usr/bin/env bash
# Runs Apache Iceberg's REST test catalog on loopback, from Maven Central's jars. It serves tables on disk.
set -euo pipefail

# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

find_program() { find_java_and_jars; }

serve() {
	exec "$program" -Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true -cp "$jars/*" \
		"$root/scripts/IcebergCatalog.java" "$port" "$data"
}

is_ready() { [[ $(request "http://$address/v1/config") == 200 ]]; }

variables() { echo "BRONZED_TEST_ICEBERG=http://$address"; }

main iceberg 18181 1 "$@"
