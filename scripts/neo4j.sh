#!/usr/bin/env bash
# Runs a real Neo4j on loopback, from Maven Central's jars. It has no password, and reports no usage.
set -euo pipefail

# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

find_program() { find_java_and_jars; }

serve() {
	cat >"$data/neo4j.conf" <<SETTINGS
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.bolt.telemetry.enabled=false
dbms.security.auth_enabled=false
server.default_listen_address=127.0.0.1
server.http.listen_address=$address
server.http.advertised_address=$address
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:$((port + 1))
server.bolt.advertised_address=127.0.0.1:$((port + 1))
server.memory.pagecache.size=64m
db.tx_log.preallocate=false
SETTINGS
	# The server lives for less time than the optimising compiler takes to pay.
	exec "$program" -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true -cp "$jars/*" \
		org.neo4j.server.CommunityEntryPoint --home-dir="$data" --config-dir="$data"
}

is_ready() {
	[[ $(request --header 'Content-Type: application/json' --data '{"statement":"RETURN 1"}' "http://$address/db/neo4j/query/v2") == 202 ]]
}

variables() {
	cat <<TEXT
BRONZED_TEST_NEO4J=http://$address
NEO4J_URI=bolt://127.0.0.1:$((port + 1))
TEXT
}

main neo4j 17474 2 "$@"
