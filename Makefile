# Each target installs what it needs, through .ci/setup. It uses sudo if you may; `make run SUDO=` runs berth as you.

export PATH := $(CURDIR)/bin/go/bin:$(CURDIR)/bin/clients/registry/usr/bin:$(CURDIR)/bin/clients/nginx/usr/sbin:$(PATH):/usr/local/go/bin:/usr/sbin

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null | sed 's/^v//')
# The tags only spare the static link its warnings; a plain `go build` gives the same protections.
TAGS := -tags osusergo,netgo
BUILD := env CGO_ENABLED=1 go build $(TAGS) -ldflags '-X main.version=$(VERSION)'
ROOT := $(filter 0,$(shell id -u))
export SUDO := $(if $(ROOT),,$(shell command -v sudo >/dev/null && { sudo -n true 2>/dev/null || id -Gn | grep -qwE 'sudo|wheel|admin'; } && echo sudo))
# Go builds as you. Only the test binaries run as root.
TEST = env CGO_ENABLED=1 go test $(TAGS) -count=1 -p=1 -exec '$(SUDO) env CI=$(CI) "PATH=$(PATH)" "BERTH_TEST_BINARY=$(CURDIR)/$(1)" $(2)'
# The latest release, from which the tests upgrade. A checkout without history has none.
RELEASE := c0f949b
RELEASED := $(shell git cat-file -e $(RELEASE) 2>/dev/null && echo $(CURDIR)/bin/berth-$(RELEASE))
# The Go packages that `make test` tests.
PACKAGES ?= ./...
# The binary that the end-to-end tests run.
DAEMON := bin/berth
# What `make image` calls the image, and more of Debian's packages for it.
IMAGE ?= berth:latest
IMAGE_PACKAGES ?=
TEST_PACKAGES := busybox dbus-bin gcc gh git-lfs iproute2 libc6-dev nodejs openssl python3-grpcio python3-pip python3-requests python3-websockets screen
GOLANGCI_LINT := v2.15.0
UI := internal/web/ui
NODE_MODULES := $(UI)/node_modules/.package-lock.json
# The bundler writes this last.
PAGES := internal/web/dist/licenses.txt
# The dashboard's address under `make run`. With WEB= the configuration decides.
WEB ?= 127.0.0.1:2280

.PHONY: build pages run test test-race test-clients test-cgroup-v2 test-systemd test-dist test-kubernetes image bench load faults fuzz dist lint clean

# Someone who can install nothing still gets a server, without the dashboard's pages.
build: $(if $(ROOT)$(SUDO)$(shell command -v npm),pages)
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

test: pages build $(RELEASED)
	@.ci/setup build test
	@# The end-to-end tests run with nothing beside them.
	set -e; all=$$(go list $(PACKAGES)); \
	for some in "$$(echo "$$all" | grep -v /e2e$$)" "$$(echo "$$all" | grep /e2e$$)"; do [ -z "$$some" ] || \
		$(call TEST,$(DAEMON),"BERTH_TEST_RELEASE=$(RELEASED)" GORACE=atexit_sleep_ms=0) -race -p=2 -parallel=4 -timeout=20m $(ARGS) $$some; \
	done

test-race: pages
	@.ci/setup build
	$(BUILD) -race -o bin/berth-race ./cmd/berth
	@chmod 755 bin/berth-race
	$(MAKE) test DAEMON=bin/berth-race PACKAGES=./internal/e2e

$(CURDIR)/bin/berth-$(RELEASE):
	@.ci/setup build
	mkdir -p $@.src
	git archive $(RELEASE) | tar -x -C $@.src
	cd $@.src && env CGO_ENABLED=1 go build $(TAGS) -buildvcs=false -o $@ ./cmd/berth
	rm -r $@.src
	@chmod 755 $@

# A later -tags replaces an earlier one.
test-clients: build
	@.ci/setup clients
	$(call TEST,bin/berth) $(TAGS),clients -v -timeout=20m -run='^TestClient' $(ARGS) ./internal/e2e

test-cgroup-v2:
	@.ci/setup build test qemu
	$(SUDO) env "PATH=$(PATH)" .ci/vm

test-systemd: pages
	@.ci/setup build test dist qemu
	$(SUDO) env "PATH=$(PATH)" .ci/vm --systemd '^TestUnderSystemd$$'

test-dist: build
	@.ci/setup dist
	$(call TEST,bin/berth) $(TAGS),dist -timeout=15m -run='^TestInstalled' $(ARGS) ./internal/e2e

test-kubernetes: build
	@.ci/setup test helm image kubernetes
	$(SUDO) .ci/image bin/berth test.invalid/berth:1 bin/berth-test-image.tar $(TEST_PACKAGES)
	env CGO_ENABLED=1 go test $(TAGS),kubernetes,clients -c -o bin/e2e.test ./internal/e2e
	cd internal/e2e && $(SUDO) env "PATH=$(PATH)" "BERTH_TEST_BINARY=$(CURDIR)/bin/berth" ../../.ci/with-cluster ../../bin/berth-test-image.tar \
		../../bin/e2e.test -test.v -test.parallel=4 -test.timeout=90m -test.bench=AgainstLocal -test.benchtime=1x $(ARGS)
	go test -run='^$$' -bench=. -benchtime=1x ./internal/backend/kubernetes

image: build
	@.ci/setup image
	$(SUDO) .ci/image bin/berth $(IMAGE) bin/berth-image.tar $(IMAGE_PACKAGES)

bench: build
	@.ci/setup test bench
	$(call TEST,bin/berth) -run='^$$' -bench=. -benchtime=1x -timeout=1h $(ARGS) ./internal/e2e
	$(call TEST,bin/berth) -run='^$$' -bench=. $(ARGS) ./policy ./internal/journal ./internal/redact ./internal/terminal

load: build
	@.ci/setup run
	$(call TEST,bin/berth) $(TAGS),load -v -timeout=1h -run='^TestLoad' $(ARGS) ./internal/e2e

SEED ?= 1
faults: build
	@.ci/setup test qemu
	$(call TEST,bin/berth,BERTH_KILLS=100 BERTH_SEED=$(SEED)) -v -timeout=30m -run='^TestFault|FullDisk|Doctor' ./internal/e2e
	$(SUDO) env "PATH=$(PATH)" .ci/vm '^TestFaultTheClockJumps$$'

fuzz:
	@.ci/setup build
	.ci/fuzz

dist: build
	@.ci/setup dist
	.ci/dist bin/berth bin/dist

lint: bin/golangci-lint-$(GOLANGCI_LINT) $(NODE_MODULES)
	@.ci/setup helm
	bin/clients/helm/env/bin/helm lint --quiet --strict --kube-version 1.34.0 --set operator.key=ssh-ed25519,web.enabled=true etc/helm/berth
	env go vet -tags clients,load,dist,kubernetes ./...
	@# Its cache holds paths, so one that checkouts share would report another's files.
	env GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" $< run
	cd $(UI) && npm run --silent lint

bin/golangci-lint-$(GOLANGCI_LINT):
	@.ci/setup build
	env GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv bin/golangci-lint $@

clean:
	$(SUDO) rm -rf bin $(UI)/node_modules internal/web/dist/*
