# Each target installs what it needs, through .ci/setup, and uses sudo unless run by root.

export PATH := $(CURDIR)/bin/go/bin:$(PATH):/usr/local/go/bin:/usr/sbin

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null | sed 's/^v//')
# The tags only spare the static link its warnings; a plain `go build` gives the same protections.
TAGS := -tags osusergo,netgo
BUILD := env CGO_ENABLED=1 go build $(TAGS) -ldflags '-X main.version=$(VERSION)'
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Go builds as you. Only the test binaries run as root.
TEST = env CGO_ENABLED=1 go test $(TAGS) -count=1 -p=1 -exec '$(SUDO) env CI=$(CI) "PATH=$(PATH)" "BERTH_TEST_BINARY=$(CURDIR)/$(1)"'
GOLANGCI_LINT := v2.15.0
UI := internal/web/ui
NODE_MODULES := $(UI)/node_modules/.package-lock.json
# The bundler writes this last.
PAGES := internal/web/dist/licenses.txt
# The dashboard's address under `make run`. With WEB= the configuration decides.
WEB ?= 127.0.0.1:2280

.PHONY: build pages run test test-clients bench lint clean

build: pages
	@.ci/setup build
	$(BUILD) -o bin/berth ./cmd/berth
	@chmod 755 bin/berth

pages: $(PAGES)

$(PAGES): $(NODE_MODULES) $(UI)/build.js $(shell find $(UI)/src)
	@.ci/setup pages
	cd $(UI) && node build.js

$(NODE_MODULES): $(UI)/package.json $(UI)/package-lock.json
	@.ci/setup pages
	cd $(UI) && npm ci --no-audit --no-fund --loglevel=error

run: build
	@.ci/setup run
	$(SUDO) bin/berth serve $(if $(WEB),--web $(WEB)) $(ARGS)

test: pages
	@.ci/setup build test
	$(BUILD) -race -o bin/berth-race ./cmd/berth
	@chmod 755 bin/berth-race
	$(call TEST,bin/berth-race) -race -timeout=15m $(ARGS) ./...

# A later -tags replaces an earlier one.
test-clients: build
	@.ci/setup clients
	$(call TEST,bin/berth) $(TAGS),clients -v -timeout=20m -run='^TestClient' $(ARGS) ./internal/e2e

bench: build
	@.ci/setup bench
	$(call TEST,bin/berth) -run='^$$' -bench=. -benchtime=50x ./internal/e2e
	$(call TEST,bin/berth) -run='^$$' -bench=. ./policy

lint: bin/golangci-lint-$(GOLANGCI_LINT) $(NODE_MODULES)
	env go vet -tags clients ./...
	$< run
	cd $(UI) && npm run --silent lint

bin/golangci-lint-$(GOLANGCI_LINT):
	@.ci/setup build
	env GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv bin/golangci-lint $@

clean:
	rm -rf bin $(UI)/node_modules internal/web/dist/*
