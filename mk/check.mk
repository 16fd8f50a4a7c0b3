# Tests and benchmarks.

UNIT_TESTS := $(patsubst qa/unit/%.c,$(BUILD)/unit/%,$(wildcard qa/unit/*.c))
ARCHIVES := $(patsubst %,$(BUILD)/obj/%.a,$(COMPONENTS) lib)
TEST_INCLUDES := -Iqa $(addprefix -I,$(COMPONENTS))

$(BUILD)/obj/qa/%.o: INCLUDES := $(TEST_INCLUDES)
$(BUILD)/obj/qa/%.o: WARNINGS := -Wall

$(BUILD)/unit/%: $(BUILD)/obj/qa/unit/%.o $(BUILD)/obj/qa/support/unit.o $(ARCHIVES)
	@mkdir -p $(@D)
	@$(CC) $(LINKING) $(LDFLAGS) $^ $(foreach c,$(COMPONENTS),$($c_LIBS)) -lcmocka -lm -o $@

# Programs that tests and benchmarks run, one for each file in qa/tools.
QA_TOOLS := $(patsubst qa/tools/%.c,$(BUILD)/tools/%,$(wildcard qa/tools/*.c))

$(BUILD)/tools/%: $(BUILD)/obj/qa/tools/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	@$(CC) $(LINKING) $(LDFLAGS) $^ $(foreach c,$(COMPONENTS),$($c_LIBS)) -lm -o $@

.PHONY: check test test-programs bench
test-programs: all $(UNIT_TESTS) $(QA_TOOLS)

check:
	qa/install-packages build test
	$(MAKE) -j$(JOBS) test-programs lint
	$(MAKE) test

# `make test ONLY=qa/system/agent.sh` runs one file.
test: test-programs
	@BUILD=$(BUILD) qa/run $(or $(ONLY),$(UNIT_TESTS) $(wildcard qa/system/*.sh))

# `make bench ONLY=qa/bench/redis.sh` likewise.
bench:
	qa/install-packages build test bench
	$(MAKE) -j$(JOBS) all $(QA_TOOLS)
	@BUILD=$(BUILD) qa/bench/run $(or $(ONLY),$(wildcard qa/bench/*.sh))
