#!/usr/bin/env bash
# Runs a command beside real servers, which last as long as it does.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

usage() {
	cat <<'TEXT'
usage: scripts/with-servers.sh SERVER... -- COMMAND...

Starts each server on free loopback ports, runs the command, stops the servers,
and exits with the command's status. A missing server is installed into .cache/.

  SERVER    is               the command gets
  kafka     Apache Kafka     BRONZED_TEST_KAFKA, as host:port
  s3        SeaweedFS        BRONZED_TEST_S3, the URL of an empty bucket
  gcs       fake-gcs-server  BRONZED_TEST_GCS, likewise
  azure     Azurite          BRONZED_TEST_AZURE, likewise
  neo4j     Neo4j            BRONZED_TEST_NEO4J, the URL of its HTTP API, and NEO4J_URI
  postgres  PostgreSQL       BRONZED_TEST_POSTGRES, its URL, and BRONZED_TEST_PSQL, the path of psql
  iceberg   a REST catalog   BRONZED_TEST_ICEBERG, its URL
  glue      moto             AWS_ENDPOINT_URL_GLUE

It also gets dummy credentials, and KAFKA_PORT, KAFKA_DIR, S3_PORT and so on, so
that `scripts/s3.sh kill` and `scripts/s3.sh restart` act on its own server.
TEXT
}

wrong_call() {
	say "$1"
	usage >&2
	exit 2
}

# The servers' ports lie below those that the system gives to outgoing
# connections, one of which could otherwise take a port during a restart.
free_ports() {
	local first
	for _ in {1..100}; do
		first=$((20000 + RANDOM % 1500 * 8))
		if ports_are_free "$first" 8; then
			echo "$first"
			return
		fi
	done
	die "found no free ports from 20000 to 32000"
}

# No SDK may find the caller's own credentials, or ask a metadata service for some.
isolate_sdks() {
	unset "${!AWS_@}" "${!AZURE_@}" "${!STORAGE_EMULATOR_@}" GOOGLE_APPLICATION_CREDENTIALS
	export AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
	export AZURE_TOKEN_CREDENTIALS=EnvironmentCredential
	export STORAGE_EMULATOR_HOST=127.0.0.1:1 # until gcs starts; any value stops the search for credentials
}

start() {
	local script=$root/scripts/$1.sh prefix port variables variable
	prefix=$(tr '[:lower:]' '[:upper:]' <<<"$1")
	port=$(free_ports)
	export "${prefix}_PORT=$port" "${prefix}_DIR=$scratch/$1"
	started+=("$script")
	"$script" start >/dev/null
	variables=$("$script" variables)
	while read -r variable; do export "${variable?}"; done <<<"$variables"
}

stop_all() {
	trap '' HUP INT TERM
	local script
	for script in ${started[@]+"${started[@]}"}; do
		"$script" stop || say "$script could not stop its server"
	done
	rm -rf "$scratch"
}

# The command runs in the background, or a signal would have to wait for its end.
run() {
	local status
	(trap - INT QUIT && exec "$@") <&0 &
	command_pid=$!
	trap 'kill -TERM "$command_pid" 2>/dev/null || true' HUP TERM
	trap : INT # a terminal sends that to the command as well
	while true; do
		status=0
		wait "$command_pid" || status=$?
		kill -0 "$command_pid" 2>/dev/null || return "$status"
	done
}

servers=()
while [[ ${1-} != -- ]]; do
	case ${1-} in
	kafka | s3 | gcs | azure | neo4j | postgres | iceberg | glue) [[ " ${servers[*]-} " == *" $1 "* ]] || servers+=("$1") ;;
	-h | --help)
		usage
		exit
		;;
	'') wrong_call "give a command after --" ;;
	*) wrong_call "there is no server called '$1'" ;;
	esac
	shift
done
shift
((${#servers[@]} > 0 && $# > 0)) || wrong_call "name at least one server, and a command"

started=()
scratch=$(mktemp -d "${TMPDIR:-/tmp}/bronzed-servers.XXXXXX")
trap stop_all EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

isolate_sdks
for server in "${servers[@]}"; do start "$server"; done
run "$@"
