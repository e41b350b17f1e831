#!/usr/bin/env bash
# Prints the path of a development tool, having installed it into .cache/ if need be.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

golangci_version=2.12.2
debezium=$root/test/debezium
python_packages=(duckdb==2.0.1 mypy==2.5.0 pyarrow==27.0.0 ruff==0.17.8 snowflake-connector-python==4.8.1 snowflake-ingest==1.0.13 sqlfluff==4.5.0)
python_packages+=('confluent-kafka[avro,json,protobuf]==2.16.2')
deploy_packages=(docker-compose=5.5.1 kustomize=5.8.1)
uv_version=0.13.15
# dbt-core 1.12 downloads from GitHub as it installs.
dbt_packages=(dbt-core==1.11.16 dbt-duckdb==1.12.0 dbt-snowflake==1.11.6 duckdb==2.0.1 fakesnow==0.12.1 sqlglot==30.22.0)
iceberg_packages=('pyiceberg[glue]==0.12.0' pyarrow==27.0.0 pyspark==4.1.4 'moto[glue]==5.2.5' flask==3.1.2 flask-cors==6.0.1)
spark_pom=$root/test/iceberg/spark.pom.xml
# Only the benchmark needs these two.
consumer_packages=(confluent-kafka==2.16.2 numpy==2.4.6 pyarrow==27.0.0)
flink_pom=$root/test/bench/peers/flink.pom.xml

# pip_install FOLDER PACKAGE...
pip_install() { python3 -m venv "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"; }

install_python() { pip_install "$1" "${python_packages[@]}"; }

install_consumer() { pip_install "$1" "${consumer_packages[@]}"; }

install_flink() { fetch_jars "$flink_pom" "$1"; }

install_debezium() {
	command -v javac >/dev/null || die "javac is not on PATH; install a JDK 17 or later, which compiles the connector's main"
	fetch_jars "$debezium/pom.xml" "$1" && javac -proc:none -cp "$1/*" -d "$1" "$debezium/Connector.java"
}

# uv_install is pip_install for dozens of packages, which uv installs several times faster.
uv_install() {
	pip_install "$1" "uv==$uv_version" &&
		"$1/bin/uv" pip install --quiet --system-certs --no-cache --python "$1/bin/python" "${@:2}"
}

install_dbt() { uv_install "$1" "${dbt_packages[@]}"; }

install_iceberg_readers() { uv_install "$1" "${iceberg_packages[@]}" && fetch_jars "$spark_pom" "$1/jars"; }

# conda-forge's build takes seconds to fetch, and our own takes minutes.
install_golangci() {
	if command -v micromamba >/dev/null; then
		micromamba create --yes --quiet --prefix "$1" --channel conda-forge --no-deps "golangci-lint=$golangci_version"
	else
		GOBIN=$1/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
	fi
}

install_deploy_tools() {
	command -v micromamba >/dev/null || die "micromamba is not on PATH; it fetches ${deploy_packages[*]} from conda-forge"
	micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${deploy_packages[@]}"
}

# conda-forge's Prometheus lacks it. Debian's is only unpacked, as installing it would start a server.
install_promtool() (
	command -v apt-get >/dev/null || die "promtool is not on PATH; install Prometheus, which has it"
	mkdir -p "$1/bin" && cd "$1" &&
		{ apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; } &&
		dpkg-deb --extract ./*.deb package && mv package/usr/bin/promtool bin && rm -r package ./*.deb
)

case ${1-} in
python | ruff | mypy | sqlfluff)
	home=$root/.cache/python-$(cksum <<<"${python_packages[*]}" | cut -d' ' -f1)
	install_once "$home" install_python
	;;
dbt) # the python beside it has fakesnow
	home=$root/.cache/dbt-$(cksum <<<"${dbt_packages[*]}" | cut -d' ' -f1)
	install_once "$home" install_dbt
	;;
consumer) # a python with confluent-kafka and pyarrow
	home=$root/.cache/consumer-$(cksum <<<"${consumer_packages[*]}" | cut -d' ' -f1)
	install_once "$home" install_consumer
	set -- python
	;;
iceberg-readers) # a python with pyiceberg, Spark and moto
	home=$root/.cache/iceberg-readers-$(cat "$spark_pom" - <<<"${iceberg_packages[*]}" | cksum | cut -d' ' -f1)
	install_once "$home" install_iceberg_readers
	set -- python
	;;
flink) # a class path
	home=$root/.cache/flink-$(cksum <"$flink_pom" | cut -d' ' -f1)
	install_once "$home" install_flink
	echo "$home/*"
	exit
	;;
debezium) # a class path, which has the main class Connector
	home=$root/.cache/debezium-$(cat "$debezium/pom.xml" "$debezium/Connector.java" | cksum | cut -d' ' -f1)
	install_once "$home" install_debezium
	echo "$home:$home/*"
	exit
	;;
golangci-lint)
	home=$root/.cache/golangci-lint-$golangci_version
	install_once "$home" install_golangci
	;;
promtool)
	command -v promtool && exit
	home=$root/.cache/promtool
	install_once "$home" install_promtool
	;;
docker-compose | kustomize)
	home=$root/.cache/deploy-$(cksum <<<"${deploy_packages[*]}" | cut -d' ' -f1)
	install_once "$home" install_deploy_tools
	;;
*) die "usage: scripts/tool.sh python|ruff|mypy|sqlfluff|dbt|golangci-lint|docker-compose|kustomize|promtool|consumer|flink|debezium|iceberg-readers" ;;
esac
echo "$home/bin/$1"
