# Fuzz targets. The tests replay their seeds; `make fuzz [ONLY="request perf"] [TIME=600]` fuzzes.

FUZZ_SOURCES := $(filter-out %/cases.c %/libfuzzer.c,$(wildcard qa/fuzz/*/*.c))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(BUILD)/obj/%.o)
# A target stands in for a function by defining __wrap_NAME.
FUZZ_WRAPPED = $(sort $(shell grep -rhoP '\b__wrap_\K\w+' $(FUZZ_SOURCES)))
FUZZ_LINK = $(call link_test,$(FUZZ_WRAPPED:%=-Wl,--wrap=%) $1)

test-programs: $(BUILD)/tools/fuzz-cases

$(BUILD)/tools/fuzz-cases: $(BUILD)/obj/qa/fuzz/harness/cases.o $(FUZZ_OBJECTS) $(TEST_ARCHIVES)
	$(call FUZZ_LINK)

$(BUILD)/tools/fuzzer: $(BUILD)/obj/qa/fuzz/harness/libfuzzer.o $(FUZZ_OBJECTS) $(TEST_ARCHIVES)
	$(call FUZZ_LINK,-fsanitize=fuzzer)

# Only the product's branches guide the fuzzer. foreign_code.c includes some.
ifneq ($(findstring fuzzer,$(SANITIZE)),)
$(filter-out %/foreign_code.o,$(FUZZ_OBJECTS)): HARDENING += -fno-sanitize=fuzzer-no-link
endif

.PHONY: fuzz fuzzer
fuzzer:
	@$(MAKE) BUILD=$(BUILD)/fuzz CC="$(CLANG)" CFLAGS="-O1 -gline-tables-only" \
		SANITIZE=address,undefined,fuzzer-no-link $(BUILD)/fuzz/tools/fuzzer

fuzz:
	qa/install-packages build test instruments
	$(MAKE) -j$(JOBS) test-programs fuzzer
	@BUILD=$(BUILD) TIME=$(TIME) qa/fuzz/run $(ONLY)
