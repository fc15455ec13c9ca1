# Through a shell, since older versions of make ignore the PATH below when they run a program directly.
SHELL := /usr/bin/env sh

# One build mode for everything, so that the dependencies are compiled once.
export CGO_ENABLED := 0
export PATH := $(PATH):/usr/sbin:$(CURDIR)/.tools/bin:$(CURDIR)/.tools/postgresql/bin
# Property tests draw the same cases on every run. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
# The linter's shared cache keeps the paths of whichever checkout filled it, and then misses this one's nolint comments.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

SERVERS := etcd kube-apiserver postgres
OTHERS := kube-controller-manager kubectl pgbouncer helm promtool chromium git patch jq openssl skopeo recent-postgres
PACKAGES ?= ./...
BENCH ?= .
VERSION = $(shell sed -n 's/^appVersion: "\(.*\)"$$/\1/p' deploy/helm/assay/Chart.yaml)
ARCH = $(shell go env GOARCH)
DIST = dist

.PHONY: build demo test race lint vet bench generate image dist tools clean help

build: ## Build bin/assay
	go build -o bin/assay ./cmd/assay

demo: build ## Audit a throw-away cluster on a schedule, until Ctrl-C
	@scripts/get-tools $(SERVERS)
	go build -o bin/assay-demo ./internal/demo
	@exec bin/assay-demo

tools: ## Find the programs that the tests run, or fetch them into .tools
	@scripts/get-tools $(SERVERS) $(OTHERS)

test: tools ## Run every test, on a real API server, Postgres and browser
	go test -vet=off -timeout 20m $(PACKAGES)

race: tools ## Run the tests under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -vet=off -timeout 60m $(PACKAGES)

lint: ## Run the linters
	@scripts/get-tools golangci-lint
	golangci-lint run $(PACKAGES)

vet: ## Run go vet
	go vet $(PACKAGES)

bench: build ## Run the benchmarks; BENCH=regexp and PACKAGES=... choose some
	@scripts/get-tools $(SERVERS)
	go test -vet=off -p 1 -timeout 2h -run '^$$' -bench '$(BENCH)' $(PACKAGES)

generate: ## Rewrite the generated files that are checked in
	@scripts/get-tools helm
	go generate $(PACKAGES)

image: ## Build the container image as dist/assay-image.tar; ARCH=arm64 chooses the processor
	GOOS=linux GOARCH=$(ARCH) go build -ldflags '-s -w -X main.version=$(VERSION)' -o '$(DIST)/assay-linux' ./cmd/assay
	go run ./deploy/image '$(DIST)/assay-image.tar' $(VERSION) '$(ARCH)=$(DIST)/assay-linux'
	@rm '$(DIST)/assay-linux'

dist: ## Build release archives, the image for amd64 and arm64, the chart and checksums into dist
	@scripts/get-tools helm
	scripts/dist $(VERSION)

clean: ## Remove what was built and fetched
	@outside=$$(readlink .tools/postgresql); case $$outside in /var/tmp/assay-tools.*/postgresql) rm -rf "$${outside%/*}" ;; esac
	rm -rf bin dist .cache .tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "%-10s %s\n", $$1, $$2}' Makefile
