# The runtimes' tables of layouts. See docs/contributing/layouts.md.

LAYOUT_FOLDERS := $(patsubst helper/runtimes/%/layouts.tsv,%,$(wildcard helper/runtimes/*/layouts.tsv))

# A table as a C string.
$(BUILD)/generated/layouts/%.inc: helper/runtimes/%/layouts.tsv
	@mkdir -p $(@D)
	@{ echo '""'; sed 's/.*/"&\\n"/' $<; } >$@

$(foreach folder,$(LAYOUT_FOLDERS),$(eval \
	$(call objects_of,helper/runtimes/$(folder)): | $(BUILD)/generated/layouts/$(folder).inc))

$(BUILD)/tools/layout-row: private LINKING += -rdynamic

# make layout RUNTIME=ruby FROM=/opt/ruby-4.1 adds a build. Without FROM, it adds the usual ones.
.PHONY: layout
layout: $(BUILD)/tools/layout-row
	@BUILD=$(BUILD) qa/layouts/generate $(RUNTIME) $(FROM)
