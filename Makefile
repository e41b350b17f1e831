# `make demo` and `make test` need only Go and a C compiler.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX ?= $(HOME)/.local
BENCH_FLAGS ?=

.PHONY: build install demo test test-real lint bench clean

build: ## Build both binaries into bin/
	go build -ldflags '-X main.stamp=$(VERSION)' -o bin/ ./cmd/bronzed ./cmd/bronzed-sandbox

install: build ## Copy them to $(PREFIX)/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/bronzed bin/bronzed-sandbox '$(DESTDIR)$(PREFIX)/bin'

demo: build ## Land invented data from an embedded broker
	@bin/bronzed-sandbox demo

test: ## Run the tests that need no server
	go test ./...

test-real: ## Run the tests against real servers
	scripts/test-real.sh

lint: ## Lint Go, shell and Python
	scripts/lint.sh

bench: build ## Measure bronzed beside a reference loop, on a real Kafka
	scripts/with-servers.sh kafka -- go run ./test/bench $(BENCH_FLAGS)

clean: ## Remove the binaries and the downloaded tools, but not data/
	rm -rf bin .cache
