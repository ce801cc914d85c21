# The judge, with the stores and the Go toolchain that `judge run --app` needs. See docs/install.md.

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Needed only if the source is neither a clone nor a source archive.
ARG COMMIT=
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X flashjudge.buildCommit=$COMMIT" -o /out/judge ./cmd/judge

FROM golang:1.26
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash mariadb-client mariadb-server postgresql redis-server redis-tools \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 judge && install -d -o judge -g judge /work
COPY --from=build /out/judge /usr/local/bin/judge
# Apps then build under any --user, even one with no home folder. The base image's GOPATH is writable by all.
ENV GOCACHE=/tmp/go-build
USER judge
WORKDIR /work
ENTRYPOINT ["judge"]
CMD ["help"]
