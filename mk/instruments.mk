# Builds that watch the tests. Each lies beside the plain one, of which it changes nothing.

CLANG ?= clang
SANITIZED := BUILD=$(BUILD)/sanitized SANITIZE=address,undefined

ifdef SANITIZE
# Instrumented code makes GCC warn in error, and the plain build has the same warnings.
WARNINGS := -w
INSTRUMENTED := $(PROGRAMS) $(UNIT_TESTS) $(QA_TOOLS) $(BUILD)/tools/fuzz-cases
$(INSTRUMENTED): $(BUILD)/obj/qa/support/sanitizer.o
$(INSTRUMENTED): LINKING += -Wl,--wrap=setrlimit,--wrap=privilege_drop
endif

# The counters lie in a mapped file from the start, so a process need not live to write them: it may
# be confined, leave by _exit(), or be killed.
ifdef COVERAGE
WARNINGS := -w
HARDENING += -fprofile-instr-generate -fcoverage-mapping -fprofile-update=atomic \
	-mllvm -runtime-counter-relocation
LINKING += -fprofile-instr-generate
endif

COVERED := BUILD=$(BUILD)/coverage COVERAGE=yes CC="$(CLANG)" CFLAGS="-O1 -gline-tables-only"

.PHONY: sanitized coverage
sanitized:
	@$(MAKE) $(SANITIZED) test-programs

coverage:
	qa/install-packages build test instruments
	$(MAKE) -j$(JOBS) $(COVERED) test-programs
	@BUILD=$(BUILD)/coverage SOURCES="lib $(COMPONENTS)" qa/coverage $(MAKE) $(COVERED) test
