# shellcheck shell=bash
# The life of a test server, shared by kafka.sh, s3.sh and the other servers' scripts.
# Each sources this, defines these functions, and calls main:
#
#   find_program  sets $program, installing it if need be
#   serve         becomes the server, with its data in $data
#   is_ready      succeeds only once the server takes requests; a store makes $bucket
#   variables     prints NAME=value lines that lead a client to it

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# shellcheck disable=SC2034 # for the scripts that source this
bucket=bronzed
start_timeout_seconds=120
kill_timeout_seconds=30

usage() {
	cat <<TEXT
usage: scripts/$name.sh start|stop|restart|kill|variables

  start      start an empty server, and print its address once it answers
  stop       end the server and delete its data
  kill       end the server as a crash would, keeping its data
  restart    start the server again on its data, killing it first if it runs
  variables  print the environment that leads a client to it

  $port_variable  the first of its $port_count port(s) (default $default_port)
  $dir_variable   its data, log and pid file (default .cache/$name/run-\$$port_variable)
TEXT
}

request() { curl --silent --noproxy '*' --max-time 10 --output /dev/null --write-out '%{http_code}' "$@"; }

install_jars() { fetch_jars "$pom" "$1"; }

# find_java_and_jars sets $program, and $jars to a folder with those of scripts/$name.pom.xml.
find_java_and_jars() {
	# shellcheck disable=SC2034 # for the scripts that source this
	program=$(command -v java) || die "java is not on PATH; install Java 17 or later"
	local major pom=$root/scripts/$name.pom.xml
	major=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p') || true
	((${major:-0} >= 17)) || die "$name needs Java 17 or later, and java is version ${major:-unknown}"
	jars=$root/.cache/$name/jars-$(cksum <"$pom" | cut -d' ' -f1)
	install_once "$jars" install_jars
}

fail_with_log() {
	tail -n 20 "$log" >&2
	die "$1; the whole log is $log"
}

# Pids are reused, so the recorded one counts only while it runs on our data.
is_running() {
	[[ -f $pid_file && $(ps -ww -o args= -p "$(<"$pid_file")" 2>/dev/null) == *"$data"* ]]
}

launch() {
	ports_are_free "$port" "$port_count" ||
		die "one of the $port_count port(s) from $port on is taken; free it, or choose others with $port_variable"
	# Job control gives the server a process group of its own, out of reach of a
	# Ctrl-C that is meant for the caller.
	set -m
	(trap '' HUP && cd "$dir" && serve) </dev/null >>"$log" 2>&1 &
	set +m
	local pid=$! deadline=$((SECONDS + start_timeout_seconds))
	echo "$pid" >"$pid_file"

	until is_ready; do
		kill -0 "$pid" 2>/dev/null || fail_with_log "the server exited while starting"
		if ((SECONDS >= deadline)); then
			kill_server
			fail_with_log "the server did not answer within $start_timeout_seconds seconds"
		fi
		sleep 0.2
	done
	echo "$address"
}

kill_server() {
	if is_running; then
		local pid deadline=$((SECONDS + kill_timeout_seconds))
		pid=$(<"$pid_file")
		kill -9 "$pid"
		# A dying process loses its arguments before it lets go of its ports.
		while is_running || { kill -0 "$pid" 2>/dev/null && ! ports_are_free "$port" "$port_count"; }; do
			((SECONDS < deadline)) || die "process $pid outlived kill -9 by $kill_timeout_seconds seconds"
			sleep 0.1
		done
		after_kill
	fi
	rm -f "$pid_file"
}

# A script replaces this if its server leaves anything outside $data.
after_kill() { :; }

# The folder may hold other things: delete only what this script put there.
delete_data() {
	rm -rf "$data" "$log" "$pid_file"
	rmdir "$dir" 2>/dev/null || true
}

start() {
	! is_running || die "a server already runs from $dir; stop it first"
	command -v curl >/dev/null || die "curl is not on PATH; install it"
	find_program
	delete_data
	mkdir -p "$data"
	launch
}

restart() {
	[[ -d $data ]] || die "there is no data in $dir to restart on; use start"
	find_program
	kill_server
	launch
}

read_settings() {
	local prefix
	prefix=$(tr '[:lower:]' '[:upper:]' <<<"$name")
	port_variable=${prefix}_PORT dir_variable=${prefix}_DIR
	port=${!port_variable:-$default_port}
	if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port + port_count > 65536)); then
		say "$port_variable is '$port'; it must be a number from 1 to $((65536 - port_count))"
		exit 2
	fi
	dir=${!dir_variable:-$root/.cache/$name/run-$port}
	[[ $dir == /* ]] || dir=$PWD/$dir
	address=127.0.0.1:$port data=$dir/$name-data log=$dir/$name.log pid_file=$dir/$name.pid
}

# main NAME DEFAULT_PORT PORT_COUNT ARGUMENT...
main() {
	name=$1 default_port=$2 port_count=$3
	shift 3
	read_settings
	case "$*" in
	start) start ;;
	restart) restart ;;
	kill) kill_server ;;
	stop)
		kill_server
		delete_data
		;;
	variables) variables ;;
	-h | --help | help) usage ;;
	*)
		usage >&2
		exit 2
		;;
	esac
}
