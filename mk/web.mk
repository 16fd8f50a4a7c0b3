# The viewer that every SVG embeds, the dashboard, and the checks of web/.
# Only the checks need node.

# An SVG cannot load modules, so these are joined into one script, in this order.
VIEWER_SCRIPTS := $(patsubst %,web/%.js,tree graph callers state scene search layout colors dom \
	strips flame figures functions latency legend commands controls viewer embedded)

# Drops imports, exports, indentation, and the lines that hold only a comment.
SQUEEZE := sed -E -e 's/^\s+//' -e '/^(import .*;$$|\/\/|$$)/d' -e 's/^export //' \
	-e '/^\/\*\*/{:more;/\*\//!{N;bmore};/\*\/$$/d}'

AS_C_STRING := sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/'

$(BUILD)/generated/viewer.inc: web/viewer.css $(VIEWER_SCRIPTS) mk/web.mk
	@mkdir -p $(@D)
	@{ echo '<style><![CDATA['; $(SQUEEZE) web/viewer.css | tr '\n' ' '; echo ']]></style>'; \
	   echo '<script><![CDATA['; echo '(() => {"use strict";'; $(SQUEEZE) $(VIEWER_SCRIPTS); \
	   echo '})();'; echo ']]></script>'; } | $(AS_C_STRING) >$@

$(BUILD)/obj/lib/render/svg.o: $(BUILD)/generated/viewer.inc

# `pmflamegraph serve` gives these out as they are.
ASSETS := $(sort $(wildcard web/*.* web/dashboard/*))

$(BUILD)/generated/assets.inc: $(ASSETS) mk/web.mk
	@mkdir -p $(@D)
	@for file in $(ASSETS); do echo "{ \"/$$file\","; $(AS_C_STRING) $$file; echo '},'; done >$@

$(BUILD)/obj/cli/serve/assets.o: $(BUILD)/generated/assets.inc

NODE_TOOLS := node_modules/.installed
NODE_BIN := node_modules/.bin
SCRIPT_FILES = $(wildcard web/*.js web/*/*.js qa/browser/*.js qa/browser/*/*.js qa/workloads/node/*.mjs *.js)
PAGE_FILES = $(wildcard web/*.css web/*/*.css web/*/*.html)

$(NODE_TOOLS): package-lock.json
	@command -v npm >/dev/null || qa/install-packages node
	@cmp -s $< $@ || npm ci --loglevel=error
	@cp $< $@

.PHONY: lint-web format-web
lint: lint-web
test bench: | $(NODE_TOOLS)

lint-web: $(NODE_TOOLS)
	@$(NODE_BIN)/prettier --check --log-level=warn $(SCRIPT_FILES) $(PAGE_FILES)
	@$(NODE_BIN)/eslint --max-warnings=0 $(SCRIPT_FILES)
	@$(NODE_BIN)/tsc

format-web: $(NODE_TOOLS)
	@$(NODE_BIN)/prettier --write --log-level=warn $(SCRIPT_FILES) $(PAGE_FILES)
