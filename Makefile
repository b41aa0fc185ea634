VERSION ?= 0.2.0
BINARY ?= bin/evenkeel
BUILD_FLAGS = -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
# One package at a time: real Kafka clusters that compete for the cores make each other slow.
# No cached results: Go cannot see that the end-to-end tests depend on the binary that they build.
# The summary lists each test that was skipped, with the reason.
TEST = go tool gotestsum --format pkgname --format-hide-empty-pkg -- -count 1 -p 1 -parallel 4 -timeout 80m

.PHONY: build install dist demo demo-kafka test test-short test-kafka test-long bench bench-plans bench-daemon lint generate FORCE

build:
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o $(BINARY) ./cmd/evenkeel

install:
	CGO_ENABLED=0 go install $(BUILD_FLAGS) ./cmd/evenkeel

dist:
	deploy/packages/build.sh $(VERSION)

demo:
	go build -o $(BINARY) ./cmd/evenkeel
	$(BINARY) demo

demo-kafka:
	go build -o $(BINARY) ./cmd/evenkeel
	$(BINARY) demo --kafka

test:
	$(TEST) ./...

# Without real Kafka.
test-short:
	$(TEST) -short ./...

# The contract suite, on the release in KAFKA_VERSION.
test-kafka:
	EVENKEEL_REQUIRE_KAFKA=1 $(TEST) ./internal/testbed

# Also the soaks, the thousand-seed simulations and the long runs on real Kafka.
test-long:
	EVENKEEL_REQUIRE_KAFKA=1 $(TEST) -tags long ./...

bench: bench-plans bench-daemon

bench-plans: build
	go run ./internal/yardstick compare $(BINARY) plan --snapshot {} --output reassignment

BENCH_CLUSTERS = bin/small.json bin/two-generations.json bin/huge.json
bench-daemon: build $(BENCH_CLUSTERS)
	go run ./internal/stopwatch $(BINARY) $(BENCH_CLUSTERS)

SEED ?= 2027
bin/%.json: FORCE
	go run ./internal/yardstick generate $* $(SEED) >$@

lint:
	go vet ./...
	go vet -tags long ./...
	golangci-lint run ./...
	golangci-lint run --build-tags long ./...

# Needs protoc.
generate:
	protoc -I proto --plugin=protoc-gen-go=$$(go tool -n protoc-gen-go) --plugin=protoc-gen-go-grpc=$$(go tool -n protoc-gen-go-grpc) \
		--go_out=proto --go_opt=paths=source_relative --go-grpc_out=proto --go-grpc_opt=paths=source_relative proto/evenkeel/v1/*.proto
