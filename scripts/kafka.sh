#!/usr/bin/env bash
# Runs one real Apache Kafka broker on loopback, for tests and benchmarks.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

usage() {
	cat <<'TEXT'
usage: scripts/kafka.sh start|stop|restart|kill|address

  start     start a broker with no data, and print its address once it answers
  stop      end the broker and delete its data
  kill      end the broker as a crash would, keeping its data
  restart   start the broker again on its data, killing it first if it runs
  address   print the address of the running broker

  KAFKA_PORT  the broker's port (default 19092); the controller takes the next
  KAFKA_DIR   its data, log and pid file (default .cache/kafka/run-$KAFKA_PORT)

Needs Java 17 or later, and Maven to download the jars the first time.
TEXT
}

port=${KAFKA_PORT:-19092}
if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65534)); then
	say "KAFKA_PORT is '$port'; it must be a number from 1 to 65534"
	exit 2
fi

lib=$root/.cache/kafka/lib
dir=${KAFKA_DIR:-$root/.cache/kafka/run-$port}
[[ $dir == /* ]] || dir=$PWD/$dir
data=$dir/kafka-data
config=$dir/kafka.properties
log=$dir/kafka.log
pid_file=$dir/kafka.pid
address=127.0.0.1:$port
controller_port=$((port + 1))
start_timeout_seconds=120
kill_timeout_seconds=30

require_java() {
	command -v java >/dev/null || die "java is not on PATH; install Java 17 or later"
	local major
	major=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p') || true
	((${major:-0} >= 17)) || die "Kafka needs Java 17 or later, and java is version ${major:-unknown}"
}

# The jars arrive by one rename, so a download that is cut short leaves none.
download_jars() {
	[[ -d $lib ]] && return
	command -v mvn >/dev/null || die "mvn is not on PATH; install Maven, which downloads Kafka's jars"
	say "downloading Kafka into $lib"
	mkdir -p "$(dirname "$lib")"
	local staging
	staging=$(mktemp -d "$lib.XXXXXX")
	if ! mvn --batch-mode --quiet --file "$root/scripts/kafka.pom.xml" \
		dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$staging/lib" >&2; then
		rm -rf "$staging"
		die "Maven could not download Kafka; its output is above"
	fi
	# The rename fails if another start got there first, whose jars are as good.
	mv "$staging/lib" "$(dirname "$lib")" 2>/dev/null || true
	rm -rf "$staging"
	[[ -d $lib ]] || die "could not move the jars to $lib"
}

require_free_ports() {
	ports_are_free "$port" 2 || die "port $port or $controller_port is taken; free it, or choose another with KAFKA_PORT"
}

write_config() {
	cat >"$config" <<PROPERTIES
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://$address,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=PLAINTEXT://$address
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$controller_port
log.dirs=$data
auto.create.topics.enable=false
log.retention.ms=-1
log.cleaner.backoff.ms=1000
# The cleaner's default buffer would take a quarter of the heap.
log.cleaner.dedupe.buffer.size=16777216
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
# After a crash the broker cannot register until its old session has expired.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
PROPERTIES
}

format_data() {
	local cluster_id
	cluster_id=$(java -cp "$lib/*" kafka.tools.StorageTool random-uuid 2>>"$log") ||
		fail_with_log "could not make a cluster id"
	java -cp "$lib/*" kafka.tools.StorageTool format --config "$config" --cluster-id="$cluster_id" >>"$log" 2>&1 ||
		fail_with_log "could not format $data"
}

fail_with_log() {
	tail -n 20 "$log" >&2
	die "$1; the whole log is $log"
}

# Pids are reused, so the recorded one counts only while it runs on our config.
is_running() {
	[[ -f $pid_file ]] || return 1
	local arguments
	arguments=$(ps -ww -o args= -p "$(<"$pid_file")" 2>/dev/null) || return 1
	[[ $arguments == *" kafka.Kafka "* && ${arguments##* kafka.Kafka } -ef $config ]]
}

# An open port proves little, so ask for ApiVersions and wait for the reply to
# echo the request's correlation id, "ping".
answers() (
	exec 3<>"/dev/tcp/127.0.0.1/$port" || exit 1
	printf '\0\0\0\012\0\022\0\0ping\377\377' >&3
	LC_ALL=C read -r -t 2 -d g -u 3 reply && [[ $reply == *pin ]]
) 2>/dev/null

launch() {
	# Job control gives the broker a process group of its own, out of reach of a
	# Ctrl-C that is meant for the caller.
	set -m
	nohup java -Xms512m -Xmx512m -Djava.net.preferIPv4Stack=true \
		-Dorg.slf4j.simpleLogger.showDateTime=true \
		-cp "$lib/*" kafka.Kafka "$config" </dev/null >>"$log" 2>&1 &
	set +m
	local pid=$! deadline=$((SECONDS + start_timeout_seconds))
	echo "$pid" >"$pid_file"

	until answers; do
		kill -0 "$pid" 2>/dev/null || fail_with_log "the broker exited while starting"
		if ((SECONDS >= deadline)); then
			kill_broker
			fail_with_log "the broker did not answer within $start_timeout_seconds seconds"
		fi
		sleep 0.2
	done
	echo "$address"
}

kill_broker() {
	if is_running; then
		local pid deadline=$((SECONDS + kill_timeout_seconds))
		pid=$(<"$pid_file")
		kill -9 "$pid"
		# A dying process loses its arguments before it lets go of its ports.
		while is_running || holds_ports "$pid"; do
			((SECONDS < deadline)) || die "process $pid outlived kill -9 by $kill_timeout_seconds seconds"
			sleep 0.1
		done
	fi
	rm -f "$pid_file"
}

holds_ports() { kill -0 "$1" 2>/dev/null && ! ports_are_free "$port" 2; }

# KAFKA_DIR may hold other things: delete only what this script put there.
delete_data() {
	rm -rf "$data" "$config" "$log" "$pid_file"
	rmdir "$dir" 2>/dev/null || true
}

start() {
	! is_running || die "a broker already runs from $dir; stop it first"
	require_java
	require_free_ports
	download_jars
	delete_data
	mkdir -p "$dir"
	write_config
	format_data
	launch
}

restart() {
	[[ -f $data/meta.properties ]] || die "there is no data in $dir to restart on; use start"
	require_java
	download_jars
	kill_broker
	require_free_ports
	write_config
	launch
}

case "$*" in
start) start ;;
restart) restart ;;
kill) kill_broker ;;
stop)
	kill_broker
	delete_data
	;;
address)
	is_running || die "no broker runs from $dir; use start"
	echo "$address"
	;;
-h | --help | help) usage ;;
*)
	usage >&2
	exit 2
	;;
esac
