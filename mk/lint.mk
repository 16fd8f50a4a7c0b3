# Formatting and static checks, on tests as well as source.

SOURCE_DIRS := $(wildcard lib $(COMPONENTS) qa)
C_FILES := $(shell find $(SOURCE_DIRS) -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = $(shell grep -rlIE '^\#!.*(/| )(ba)?sh$$|^\# shellcheck shell=' \
	--exclude-dir=.git --exclude-dir=build --exclude-dir=node_modules .)
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out $(FOREIGN),$(filter %.c %.cc,$(C_FILES))))

.PHONY: lint lint-quick lint-format lint-tidy lint-shell lint-checks format
lint: lint-quick lint-tidy
lint-quick: lint-format lint-shell lint-checks

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

lint-tidy: $(TIDY_STAMPS)

# The analyser's budget of paths for each function. Its default, 225000, takes longer than CI has.
TIDY_NODES ?= 5000
TIDY_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
TIDY = clang-tidy --quiet $< -- $1 $(TIDY_BUDGET) >$@.log 2>&1 || { cat $@.log; exit 1; }; mv $@.log $@

$(filter $(BUILD)/tidy/qa/workloads/%,$(TIDY_STAMPS)): $(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@$(call TIDY,-D_GNU_SOURCE $(WORKLOAD_FLAGS))

# The object stands for the headers that the file includes, generated ones too.
$(BUILD)/tidy/%.c.ok: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@$(call TIDY,$(LANGUAGE) -I$(firstword $(subst /, ,$<)) $(TEST_INCLUDES))

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-checks:
	@qa/lint-checks $(filter ./qa/%,$(SHELL_FILES))
