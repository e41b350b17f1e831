#!/usr/bin/env bash
# Runs Azurite, Microsoft's emulator of Azure Blob Storage, on loopback, for tests.
set -euo pipefail

# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

version=3.35.0
account=bronzed
key=bm90LWEtc2VjcmV0 # "not-a-secret"

install_azurite() { npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error "azurite@$version"; }

find_program() {
	{ command -v node && command -v npm; } >/dev/null || die "node or npm is not on PATH; install Node.js, which runs Azurite"
	local home=$root/.cache/azure/azurite-$version
	install_once "$home" install_azurite
	program=$home/node_modules/.bin/azurite-blob
}

serve() {
	# The SDK speaks a later version of the API than Azurite knows of, and sends
	# a CRC-64, which Azurite cannot check and only takes in loose mode.
	AZURITE_ACCOUNTS=$account:$key exec node "$program" --blobHost 127.0.0.1 --blobPort "$port" --location "$data" \
		--disableTelemetry --skipApiVersionCheck --loose --silent
}

sign() { node -p 'crypto.createHmac("sha256", Buffer.from(process.argv[1], "base64")).update(process.argv[2]).digest("base64")' "$key" "$1"; }

is_ready() {
	is_listening "$port" || return 1
	local date api=x-ms-version:2021-08-06 signed
	date=x-ms-date:$(LC_ALL=C date -u '+%a, %d %b %Y %T GMT')
	# The empty lines stand for the standard headers, of which none is sent.
	printf -v signed 'PUT\n\n\n\n\n\n\n\n\n\n\n\n%s\n%s\n%s\nrestype:container' "$date" "$api" "/$account/$account/$bucket"
	[[ $(request --request PUT --header "$date" --header "$api" --header "Authorization: SharedKey $account:$(sign "$signed")" \
		"http://$address/$account/$bucket?restype=container") =~ 201|409 ]]
}

variables() {
	cat <<TEXT
BRONZED_TEST_AZURE=azblob://$bucket?protocol=http&localemu=true&domain=$address
AZURE_STORAGE_ACCOUNT=$account
AZURE_STORAGE_KEY=$key
TEXT
}

main azure 10000 1 "$@"
