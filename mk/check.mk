# Tests and benchmarks.

UNIT_TESTS := $(patsubst qa/unit/%.c,$(BUILD)/unit/%,$(call sources_of,qa/unit))
ARCHIVES := $(patsubst %,$(BUILD)/obj/%.a,$(COMPONENTS) lib)
TEST_INCLUDES := -Iqa $(addprefix -I,$(COMPONENTS))

$(BUILD)/obj/qa/%.o: INCLUDES := $(TEST_INCLUDES)
$(BUILD)/obj/qa/%.o: WARNINGS := -Wall

$(BUILD)/obj/qa/support.a: $(patsubst %,$(BUILD)/obj/qa/support/%.o,invention profiles stacks)
TEST_ARCHIVES := $(BUILD)/obj/qa/support.a $(ARCHIVES)

define link_test
@mkdir -p $(@D)
@$(CC) $(LINKING) $(LDFLAGS) $^ $(foreach c,$(COMPONENTS),$($c_LIBS)) $1 -lexpat -lm -o $@
endef

$(BUILD)/unit/%: $(BUILD)/obj/qa/unit/%.o $(BUILD)/obj/qa/support/unit.o $(TEST_ARCHIVES)
	$(call link_test,-lcmocka)

# Programs that tests and benchmarks run, one for each file in qa/tools.
QA_TOOLS := $(patsubst qa/tools/%.c,$(BUILD)/tools/%,$(wildcard qa/tools/*.c))

$(BUILD)/tools/%: $(BUILD)/obj/qa/tools/%.o $(ARCHIVES)
	$(call link_test)

.PHONY: check check-long test test-programs bench
test-programs: all $(UNIT_TESTS) $(QA_TOOLS)

SYSTEM_TESTS := $(wildcard qa/system/*.sh)
# `make check` leaves these to `make check-long`.
SLOW_TESTS := $(patsubst %,qa/system/%.sh,access-matrix blocks churn compressed dashboard faults fleet \
	fuzz install java luajit node pmproxy s3 s3-faults s3-roles symbol-tables viewer)
LONG_TESTS := $(SLOW_TESTS) $(filter-out %/sanitizers.sh,$(wildcard qa/long/*.sh))

# Most tests wait more than they compute. So twice as many run at once as there are CPUs, and the
# lint goes on beside them.
check check-long: export QA_JOBS ?= $(shell echo $$((2 * $(JOBS))))
check:
	qa/install-packages build test
	$(MAKE) -j$(JOBS) test-programs $(NODE_TOOLS)
	$(MAKE) -j$(JOBS) --keep-going test lint-quick ONLY="$(UNIT_TESTS) $(filter-out $(SLOW_TESTS),$(SYSTEM_TESTS))"

check-long:
	qa/install-packages build test firefox distribution-host
	$(MAKE) -j$(JOBS) test-programs $(NODE_TOOLS)
	$(MAKE) -j$(JOBS) --keep-going test sanitized lint-tidy ONLY="$(LONG_TESTS)"
	$(MAKE) $(SANITIZED) test ONLY="qa/long/sanitizers.sh $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/sanitized/%) $(SYSTEM_TESTS)"
	$(MAKE) -j2 --keep-going check-guest check-distributions

# `make test ONLY=qa/system/agent.sh` runs one file.
test: test-programs
	@env -u CC -u CFLAGS BUILD=$(BUILD) qa/run $(or $(ONLY),$(UNIT_TESTS) $(SYSTEM_TESTS))

# `make bench ONLY=qa/bench/redis.sh` likewise.
bench:
	qa/install-packages build test bench
	$(MAKE) -j$(JOBS) all $(QA_TOOLS)
	@BUILD=$(BUILD) qa/bench/run $(or $(ONLY),$(wildcard qa/bench/*.sh))
