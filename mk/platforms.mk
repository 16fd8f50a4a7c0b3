# Checks on other platforms. They take minutes, so `make check` leaves them out.

.PHONY: portable-programs arm64 test-arm64-units check-arm64 check-guest

portable-programs: all $(UNIT_TESTS) $(QA_TOOLS)

ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_ROOT = $(eval ARM64_ROOT := $(or $(shell qa/guest/arm64-root),$(error no arm64 root)))$(ARM64_ROOT)
ARM64_TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(call only_for,arm64))

$(ARM64_TIDY_STAMPS): $(BUILD)/tidy/%.ok: % $(wildcard helper/arch/*.h helper/unwind/code/*.h) .clang-tidy
	@mkdir -p $(@D)
	@$(call TIDY,$(LANGUAGE) -Ihelper $(if $(filter arm64,$(ARCH)),,--target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT)))

arm64:
	@$(MAKE) BUILD=$(BUILD)/arm64 portable-programs \
		CC="$(ARM64_CC) --sysroot=$(ARM64_ROOT) -B$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu"

# The tests that qa/guest/$1.tests lists, or those of ONLY.
guest_tests = $(or $(ONLY),$(shell grep -v '^#' qa/guest/$1.tests))

# qemu-user has no seccomp filters or robust futexes, and a /proc of its own. But it can make pages seem larger.
ARM64_KERNEL_UNIT_TESTS := $(addprefix $(BUILD)/arm64/unit/,memory monitor privilege query)
test-arm64-units:
	@for bytes in 4096 65536; do \
		QEMU_LD_PREFIX=$(ARM64_ROOT) QEMU_PAGESIZE=$$bytes QEMU_CPU=max,pauth-impdef=on \
		QA_EMULATOR=qemu-aarch64 BUILD=$(BUILD)/arm64 qa/run \
			$(filter-out $(ARM64_KERNEL_UNIT_TESTS),$(UNIT_TESTS:$(BUILD)/%=$(BUILD)/arm64/%)) || exit; \
	done

check-arm64:
	qa/install-packages build test arm64
	$(MAKE) -j$(JOBS) arm64 $(ARM64_TIDY_STAMPS)
	@$(MAKE) test-arm64-units
	@BUILD=$(BUILD)/arm64 qa/guest/run arm64 qa/run $(ARM64_KERNEL_UNIT_TESTS) $(call guest_tests,arm64)

# `make check-guest GUEST_RELEASE=bullseye` boots the kernel of another release. A guest has one CPU, so
# the tests are dealt out to several.
check-guest:
	qa/install-packages build test
	$(MAKE) -j$(JOBS) portable-programs
	@printf '%s\n' $(call guest_tests,amd64) | split --number=r/$(JOBS) --elide-empty-files \
		--filter='paste -sd " "' | BUILD=$(BUILD) xargs -r -L 1 -P $(JOBS) qa/guest/run amd64 qa/run

.PHONY: check-oldest
check-oldest:
	qa/install-packages build test
	@$(MAKE) test ONLY=qa/long/oldest.sh

# All tests of tracepoints and probes. .ci/run has time for only some.
PROBE_TESTS := bursts causes-always-on disk latency-recipe memory postgres probes probes-agent restrictions wakes wakes-agent
.PHONY: check-probes
check-probes:
	qa/install-packages bench
	$(MAKE) check-guest ONLY="$(PROBE_TESTS:%=qa/guest/%.sh)"

# `make check-headers PCP_INCLUDE=DIR` compiles against the pcp/pmapi.h and pcp/pmda.h in DIR.
HEADER_CHECKS = $(addprefix $(BUILD)/headers/,$(foreach c,lib $(filter-out helper,$(COMPONENTS)),$(call sources_of,$c)))

.PHONY: check-headers other-headers
check-headers: $(HEADER_CHECKS)

other-headers: $(patsubst %,$(BUILD)/generated/%.inc,viewer assets)
	@test -e "$(PCP_INCLUDE)/pcp/pmda.h" || { echo "PCP_INCLUDE must hold pcp/pmda.h" >&2; exit 2; }

$(BUILD)/headers/%.c: %.c other-headers
	@$(CC) -isystem "$(PCP_INCLUDE)" $(LANGUAGE) -I$(firstword $(subst /, ,$<)) $(WARNINGS) -fsyntax-only $<
