export CGO_ENABLED := 0
BINDIR ?= $(HOME)/.local/bin
HOSTS := $(CURDIR)/.cache/hosts/node_modules/.bin
LINT := $(CURDIR)/.cache/bin/golangci-lint
NFPM := $(CURDIR)/.cache/bin/nfpm
CREATURA_0_1_0 := $(CURDIR)/.cache/bin/creatura-0.1.0
COMMIT_0_1_0 := 38a5f84d81b4ba246c035c9fdc95cb1663478e01
PAGE := node/internal/web/page
TEST_TAGS := netns,hosts,browser,install,soak,upgrade,wine
WINDOWS_TESTED_PACKAGES := ./ledger/disk ./node/home ./node/internal/socket ./node/process ./node/spool
VERSION ?= v0.2.0

.PHONY: build install uninstall up dist docs test test-race test-net test-hosts test-browser test-install test-upgrade \
	test-windows soak soak-simulation soak-kills soak-fleet fuzz breaks page lint lint-page cross bench bench-hosts bench-quick modules

build:
	go build -ldflags '-s -w' -o bin/ ./cmd/creatura

# The hooks name the binary by its path, so it must outlast this checkout.
install:
	GOBIN='$(BINDIR)' go install -ldflags '-s -w' ./cmd/creatura
	@case ":$$PATH:" in *':$(BINDIR):'*) ;; *) echo 'Add $(BINDIR) to your PATH to run creatura by name.' >&2 ;; esac

uninstall:
	'$(BINDIR)/creatura' uninstall --yes
	rm '$(BINDIR)/creatura'

up: install
	@'$(BINDIR)/creatura' up

dist: $(NFPM)
	NFPM='$(NFPM)' VERSION='$(VERSION)' .ci/dist bin/dist $(TARGETS)

$(NFPM):
	GOBIN='$(@D)' go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.49.1

# Rebuilds the web page's bundle, which is committed so that the other targets need only Go. Needs Node.js 26.
page: $(PAGE)/node_modules
	npm --prefix $(PAGE) run format
	npm --prefix $(PAGE) run build

$(PAGE)/node_modules: $(PAGE)/package-lock.json
	npm --prefix $(PAGE) ci --no-audit --no-fund
	touch '$@'

# Rewrites the command reference and the screenshots.
docs:
	go run ./cmd/internal/reference >docs/commands.md
	mkdir -p bin/screenshots
	CREATURA_SCREENSHOTS='$(CURDIR)/bin/screenshots' go test -C cmd/e2e -count=1 -tags browser -run TestBrowserFitsEveryView .
	cd bin/screenshots && cp who.png watch.png board-light.png timeline-dark.png mesh-dark.png inbox-light.png \
		session-dark.png permission-phone.png ../../docs/images

# The tests of the binary build it themselves, which the test cache cannot see.
test:
	go test -count=1 -parallel 6 ./...
	go test -C cmd/e2e -count=1 -parallel 9 ./...

test-race:
	CGO_ENABLED=1 go test -race -count=1 -timeout 1h -parallel 2 ./...
	CGO_ENABLED=1 TEST_BUILD_FLAGS=-race go test -C cmd/e2e -race -count=1 -timeout 1h -parallel 2 ./...

modules:
	go mod download
	go mod download -C cmd/e2e

# Needs Linux, iproute2, nftables, and root or user namespaces.
test-net: modules
	.ci/isolate go test -C cmd/e2e -count=1 -v -parallel 4 -tags netns -run TestNet .

# Needs the same, npm and micromamba.
test-hosts: modules $(HOSTS)/copilot $(HOSTS)/ntfy $(HOSTS)/pwsh
	CREATURA_TEST_HOSTS='$(HOSTS)' .ci/isolate go test -count=1 -tags hosts -run TestHost ./cmd/internal/hosts
	CREATURA_TEST_HOSTS='$(HOSTS)' .ci/isolate go test -C cmd/e2e -count=1 -v -timeout 30m -parallel 2 -tags hosts -run TestHost .

$(HOSTS)/copilot:
	npm install --no-audit --no-fund --prefix .cache/hosts @anthropic-ai/claude-code@2.1.361 @openai/codex@0.182.0 \
		@google/gemini-cli@0.72.0 opencode-ai@1.19.6 @github/copilot@1.0.102

$(HOSTS)/ntfy: | $(HOSTS)/copilot
	micromamba create --yes --quiet --prefix '$(CURDIR)/.cache/ntfy' --channel conda-forge ntfy
	ln -sf '$(CURDIR)/.cache/ntfy/bin/ntfy' '$@'

$(HOSTS)/pwsh: | $(HOSTS)/copilot
	micromamba create --yes --quiet --prefix '$(CURDIR)/.cache/powershell' --channel conda-forge powershell
	ln -sf '$(CURDIR)/.cache/powershell/bin/pwsh' '$@'

# Needs Chromium.
test-browser:
	go test -C cmd/e2e -count=1 -v -tags browser -run TestBrowser .

# Needs dpkg. It builds what is committed.
test-install: modules $(NFPM)
	$(MAKE) dist TARGETS=linux/$$(go env GOARCH)
	go test -C cmd/e2e -count=1 -v -tags install -run TestInstall .

# Needs Linux, iproute2, root or user namespaces, and the commit of 0.1.0 in this clone.
test-upgrade: modules $(CREATURA_0_1_0)
	CREATURA_TEST_0_1_0='$(CREATURA_0_1_0)' .ci/isolate go test -C cmd/e2e -count=1 -v -parallel 4 -tags upgrade -run TestUpgrade .

# It is built with its own go.mod, and so with the libraries that it was released with.
$(CREATURA_0_1_0):
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && \
		git archive --output "$$source/source.tar" $(COMMIT_0_1_0) && tar -xf "$$source/source.tar" -C "$$source" && \
		go build -C "$$source" -buildvcs=false -o '$@' ./cmd/creatura

# Needs Linux, iproute2, root or user namespaces, Wine and MinGW's gcc.
test-windows: modules
	GOOS=windows go build -ldflags '-s -w' -o bin/windows/ ./cmd/creatura
	.ci/isolate .ci/wine env CREATURA_TEST_EXE='$(CURDIR)/bin/windows/creatura.exe' sh -ec ' \
		GOOS=windows go test -exec wine -count=1 $(WINDOWS_TESTED_PACKAGES); \
		GOOS=windows go test -exec wine -count=1 -run TestListWritableViews ./ledger/store/badgerstore; \
		GOOS=windows go test -C cmd/e2e -exec wine -count=1 -v -tags wine ./windows; \
		go test -C cmd/e2e -count=1 -v -tags wine -run TestWine .'

# The long runs. The last two need what test-net does.
soak: soak-simulation soak-kills soak-fleet

soak-simulation:
	go test -count=1 -timeout 2h ./gossip/simulation -seeds 10000

soak-kills: modules
	.ci/isolate go test -C cmd/e2e -count=1 -timeout 1h -v -tags netns -run 'TestKills|PowerCut' . -kills 1000

soak-fleet: modules
	.ci/isolate go test -C cmd/e2e -count=1 -timeout 1h -v -tags netns,soak -run TestSoak .

FUZZTIME ?= 30s
fuzz:
	@git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		echo "$$file $$name"; go test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; done

breaks: modules
	.ci/breaks

lint-page: $(PAGE)/node_modules
	npm --prefix $(PAGE) run lint
	@rebuilt=$$(mktemp -d) && trap 'rm -rf "$$rebuilt"' EXIT && npm --prefix $(PAGE) run build -- "$$rebuilt/bundle" && \
		{ diff -rq "$$rebuilt/bundle" $(PAGE)/../bundle || { echo 'The bundle is out of date: run make page.' >&2; exit 1; }; }

lint: $(LINT) lint-page
	go vet -tags $(TEST_TAGS) ./...
	'$(LINT)' run
	cd cmd/e2e && go vet -tags $(TEST_TAGS) ./... && '$(LINT)' run
	GOOS=windows '$(LINT)' run $(WINDOWS_TESTED_PACKAGES) ./cmd/internal/terminal ./ledger/store/badgerstore
	cd cmd/e2e && GOOS=windows '$(LINT)' run ./windows

$(LINT):
	GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

cross:
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/creatura
	GOOS=windows GOARCH=amd64 go build -o /dev/null ./cmd/creatura

bench: build modules
	cd cmd/e2e && ../../.ci/isolate go run ./bench -binary ../../bin/creatura $(BENCH)

# Needs what test-hosts does.
bench-hosts: modules $(HOSTS)/copilot
	CREATURA_TEST_HOSTS='$(HOSTS)' .ci/isolate go test -C cmd/e2e -tags hosts -run '^$$' -bench HostToolCall -benchtime 1x .

bench-quick: BENCH += -quick
bench-quick: bench
