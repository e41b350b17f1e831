# `make demo` and `make test` need only Go and a C compiler. CONTRIBUTING.md has the rest.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX ?= $(HOME)/.local
SIM_FLAGS ?= -schedules 10000
IMAGE ?= bronzed:$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
SOAK_RATE ?= 45000
FUZZ_TIME ?= 5m
PYTHON_FILES = $(shell find internal test -name '*.py')

# This leaves 13 MB of Google's SDK out. The release script, the Dockerfile and the tests' harness have it too.
TAGS = disable_grpc_modules
# synctests lets the simulation's clock see franz-go's locks. Most tests wait, so many run at once. `make lint` vets.
# The tests make much garbage and keep little, so they collect it less often.
GO_TEST = GOGC=300 go test -vet=off -tags $(TAGS),synctests -p 3 -parallel 8 $(LINK)
FUZZ = go test -run '^$$' -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x -fuzz
# gold, where there is one, links DuckDB in half the time.
LINK = -ldflags '-s -w $(if $(shell command -v ld.gold),-extldflags=-fuse-ld=gold)'
# The slowest go first, so that no core waits for them at the end.
TEST_PACKAGES = ./test/sim ./test/e2e ./test/sql ./...
# A real broker adds nothing to these, which `make test` runs.
STAND_IN_TESTS = FromNothing|ApplyIs|FollowsApply|WarehouseGone|ErasedFan|ReplayElsewhere

.PHONY: build install image release demo smoke-snowflake lineage test test-race test-real sim chaos fuzz bench measure loadtest soak format lint clean

build: ## Build both binaries into bin/
	go build -tags '$(TAGS)' -ldflags '-s -w -X main.stamp=$(VERSION)' -o bin/ ./cmd/bronzed ./cmd/bronzed-sandbox

install: build ## Copy them to $(PREFIX)/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/bronzed bin/bronzed-sandbox '$(DESTDIR)$(PREFIX)/bin'

image: ## Build the daemon's container image
	docker build --file deploy/Dockerfile --build-arg VERSION='$(VERSION)' --tag '$(IMAGE)' .

release: ## Build an archive for each of $(PLATFORMS) into dist/
	scripts/release.sh '$(VERSION)' $(PLATFORMS)

demo: build ## Land invented data from an embedded broker
	@bin/bronzed-sandbox demo

smoke-snowflake: build ## Load a scratch environment of a real account, and drop it; see docs/reference/snowflake.md
	@bin/bronzed-sandbox smoke

lineage: ## Trace the lineage anew, after a change to a pack's SQL
	go run -tags $(TAGS) $(LINK) ./cmd/bronzed-sandbox trace packs/studio
	go run -tags $(TAGS) $(LINK) ./cmd/bronzed-sandbox trace packs/shop

test: ## Run the tests that need no server
	$(GO_TEST) $(TEST_PACKAGES)

test-race: ## Run them under the race detector. The binaries are kept, and no result is
	GORACE=atexit_sleep_ms=0 $(GO_TEST) -race -count 1 -o .cache/race/ $(TEST_PACKAGES)

test-real: ## Run the tests against Apache Kafka, an S3 server, emulators of GCS and Azure, Debezium on PostgreSQL, Neo4j, Spark and pyiceberg, dbt, sqlfluff, Chromium, buildah and the deployment tools
	python=$$(scripts/tool.sh python) && BRONZED_TEST_PYTHON=$$python scripts/with-servers.sh kafka s3 gcs azure postgres -- \
		go test -vet=off $(LINK) -tags $(TAGS),real -count 1 -p 1 -parallel 8 -skip '$(STAND_IN_TESTS)' ./ingest ./internal/lake/store/... ./internal/monitor ./internal/source/registry ./test/e2e ./test/deploy
	python=$$(scripts/tool.sh python) && BRONZED_TEST_PYTHON=$$python scripts/with-servers.sh neo4j -- \
		go test -vet=off $(LINK) -tags $(TAGS),real -count 1 -run 'Snowflake|DBT|SDK|Neo4j' ./test/sql ./internal/sandbox/standin
	python=$$(scripts/tool.sh iceberg-readers) && BRONZED_TEST_PYTHON=$$python scripts/with-servers.sh s3 iceberg glue -- \
		go test -vet=off $(LINK) -tags $(TAGS),real -count 1 ./test/iceberg
	go test -vet=off $(LINK) -tags $(TAGS),real -count 1 ./test/manual

sim: ## Run many schedules of the simulation
	$(GO_TEST) -count 1 -timeout 2h -v -run '^TestSchedules$$|Storm' ./test/sim $(SIM_FLAGS)

chaos: ## Crash real daemons, a real Kafka and an S3 server
	scripts/with-servers.sh kafka s3 -- go test -tags $(TAGS),real,chaos -count 1 -timeout 1h -v -run TestChaos ./test/e2e $(CHAOS_FLAGS)

fuzz: ## Fuzz the router, inference, the contract loader and the decoders
	$(FUZZ) FuzzFormats ./router
	$(FUZZ) FuzzPathsAndEnvelopes ./router
	$(FUZZ) FuzzDetection ./router
	$(FUZZ) FuzzContract ./internal/inspect/infer
	$(FUZZ) FuzzParse ./schemas
	$(FUZZ) FuzzDecoders ./internal/source/registry

bench: build ## Measure bronzed beside a reference loop and its peers, on a real Kafka
	@# Linux counts more of a program's pages while they are as the linker wrote them. An installed one is a copy.
	cp bin/bronzed bin/bronzed.copy && mv bin/bronzed.copy bin/bronzed
	KAFKA_HEAP=3g scripts/with-servers.sh kafka -- go run ./test/bench $(BENCH_FLAGS)

measure: ## Measure how soon a row can be read, and what a ledger's age costs; see docs/reference/compaction.md
	scripts/with-servers.sh kafka s3 -- go test -tags $(TAGS),real -count 1 -timeout 1h -v ./test/measure $(MEASURE_FLAGS)

loadtest: ## Put a daemon under load, through compose if Docker runs; see docs/performance.md
	scripts/loadtest.sh $(LOAD_FLAGS)

soak: ## Run 20 minutes of steady load, and fail if memory, goroutines or the spool grow
	scripts/loadtest.sh --duration 20m --rate $(SOAK_RATE) --flat $(LOAD_FLAGS)

format: ## Format the Go, the Python and the Rust
	"$$(scripts/tool.sh golangci-lint)" fmt
	"$$(scripts/tool.sh ruff)" format --no-cache $(PYTHON_FILES)
	scripts/rust.sh format

lint: ## Lint Go, shell, Python and Rust
	"$$(scripts/tool.sh golangci-lint)" run
	shellcheck --external-sources scripts/*.sh .ci/run
	"$$(scripts/tool.sh ruff)" check --no-cache $(PYTHON_FILES)
	"$$(scripts/tool.sh ruff)" format --no-cache --check $(PYTHON_FILES)
	"$$(scripts/tool.sh mypy)" --cache-dir .cache/mypy --strict --ignore-missing-imports --allow-untyped-calls $(PYTHON_FILES)
	scripts/rust.sh lint

clean: ## Remove the binaries and the downloaded tools, but not data/
	rm -rf bin dist .cache
