VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD_FLAGS = -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
# One package at a time: real Kafka clusters that compete for the cores make each other slow.
TEST = go test -p 1 -timeout 30m

.PHONY: build install demo demo-kafka test test-short test-kafka test-long bench lint generate

build: ## bin/evenkeel, one static binary
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/evenkeel ./cmd/evenkeel

install:
	CGO_ENABLED=0 go install $(BUILD_FLAGS) ./cmd/evenkeel

demo: build
	bin/evenkeel demo

demo-kafka: build
	bin/evenkeel demo --kafka

test:
	$(TEST) ./...

generate: ## needs protoc
	protoc -I proto --plugin=protoc-gen-go=$$(go tool -n protoc-gen-go) --plugin=protoc-gen-go-grpc=$$(go tool -n protoc-gen-go-grpc) \
		--go_out=proto --go_opt=paths=source_relative --go-grpc_out=proto --go-grpc_opt=paths=source_relative proto/evenkeel/v1/*.proto
