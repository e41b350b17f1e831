# From the repository's root: make image
# The last stage is the daemon. The stage "sandbox" is for docker-compose.yml.

# Name others to pin a digest, or to use a mirror. A base needs a C library as new as GO_IMAGE's.
ARG GO_IMAGE=docker.io/library/golang:1.26-trixie
ARG DAEMON_BASE=gcr.io/distroless/base-nossl-debian13:nonroot
# DuckDB needs the C++ library.
ARG SANDBOX_BASE=gcr.io/distroless/cc-debian13:nonroot

FROM $GO_IMAGE AS source
WORKDIR /src
COPY . .
# The images have no shell to make folders with. A new volume takes its owner from these.
RUN mkdir -p /folders/lib /folders/spool

# Each build downloads only the modules that it needs, so the daemon's fetches no DuckDB.
FROM source AS build-sandbox
ARG GOFLAGS=-trimpath
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -tags disable_grpc_modules -ldflags '-s -w' -o /out/ ./cmd/bronzed-sandbox

# With cgo, for libzstd.
FROM source AS build-daemon
ARG GOFLAGS=-trimpath
ARG VERSION=devel
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -tags disable_grpc_modules -ldflags "-s -w -X main.stamp=$VERSION" -o /out/ ./cmd/bronzed

FROM $SANDBOX_BASE AS sandbox
COPY --from=source --chown=65532:65532 /folders/lib /var/lib/bronzed
COPY --from=source --chown=65532:65532 /folders/spool /var/spool/bronzed
COPY --from=build-sandbox /out/bronzed-sandbox /usr/local/bin/
USER 65532:65532
WORKDIR /var/lib/bronzed
ENV HOME=/tmp BRONZED_SPOOL_DIR=/var/spool/bronzed
VOLUME /var/spool/bronzed
ENTRYPOINT ["bronzed-sandbox"]

FROM $DAEMON_BASE AS daemon
ARG VERSION=devel
LABEL org.opencontainers.image.title=bronzed org.opencontainers.image.version=$VERSION
COPY --from=source --chown=65532:65532 /folders/lib /var/lib/bronzed
COPY --from=source --chown=65532:65532 /folders/spool /var/spool/bronzed
COPY --from=build-daemon /out/bronzed /usr/local/bin/
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /var/lib/bronzed
# Snowflake's driver keeps a cache in the home folder.
ENV HOME=/tmp BRONZED_SPOOL_DIR=/var/spool/bronzed BRONZED_HTTP_LISTEN=:9464
# The working folder is no volume on purpose: an unnamed one would pass for lasting, and go with `docker run --rm`.
ENV BRONZED_STORE_REQUIRE_VOLUME=true
VOLUME /var/spool/bronzed
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s CMD ["bronzed", "health"]
ENTRYPOINT ["bronzed"]
CMD ["run"]
