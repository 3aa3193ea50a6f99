# VERSION is the latest tag without its v. TARGETS narrows make dist, and DIST moves it.
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null)),0.0.0-dev)
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST    ?= dist

STAMP := -X github.com/mcpsandbox/mcp-sandbox/interfaces/cli.stamp=$(VERSION)

.PHONY: build test lint generate dist

build:
	CGO_ENABLED=0 go build -ldflags '$(STAMP)' -o bin/ ./cmd/mcp-sandbox

test:
	go test ./...
	go -C test/extending test .

lint:
	go vet ./...
	go tool wire diff ./interfaces/assembly
	golangci-lint run

generate:
	go tool wire gen ./interfaces/assembly
	go -C test/extending tool wire gen .
	go test ./infrastructure/config ./interfaces/mcpserver -update
	go test ./infrastructure/isolation/srt -run GoldenOnes -update

dist:
	go run .packaging/dist.go -version '$(VERSION)' -ldflags '-s -w $(STAMP)' -out '$(DIST)' $(TARGETS)

# BENCH replaces the flags, as in: make bench BENCH='-only files/ -keep'
BENCH ?= -page docs/performance.md

.PHONY: bench
bench:
	go run ./test/bench $(BENCH)
