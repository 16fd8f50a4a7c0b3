# The viewer that every SVG embeds, the dashboard, and the checks of web/.
# Only the checks need node.

# An SVG cannot load modules, so it embeds a bundle. A release's tarball carries one, named after
# a hash of its sources: esbuild is needed there only once they have been changed.
VIEWER_SOURCES := $(sort $(wildcard web/*.js)) web/viewer.css mk/web.mk
VIEWER_NAME := viewer-$(shell cat $(VIEWER_SOURCES) | sha256sum | cut -c 1-16).xml
VIEWER_BUNDLE := $(BUILD)/generated/bundle/$(VIEWER_NAME)
PREBUILT_VIEWER := $(wildcard bundle/$(VIEWER_NAME))

# $(call bundle_element,TAG,FILE). "]]>" would end the CDATA section, so it is split over two.
bundle_element = text=$$(esbuild --bundle --minify --target=es2022 --log-level=warning $2) && \
	printf '<$1><![CDATA[\n%s\n]]></$1>\n' "$$(printf %s "$$text" | sed 's/]]>/]]]]><![CDATA[>/g')"

$(VIEWER_BUNDLE):
	@mkdir -p $(@D)
ifneq ($(PREBUILT_VIEWER),)
	@cp $(PREBUILT_VIEWER) $@
else
	@{ $(call bundle_element,style,web/viewer.css) && \
	   $(call bundle_element,script,web/embedded.js); } >$@.new
	@mv $@.new $@
endif

dist: $(VIEWER_BUNDLE)

AS_C_STRING := sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/'

$(BUILD)/generated/viewer.inc: $(VIEWER_BUNDLE) $(VIEWER_SOURCES)
	@$(AS_C_STRING) $< >$@

$(BUILD)/obj/lib/render/svg.o: $(BUILD)/generated/viewer.inc

# `pmflamegraph serve` gives these out as they are.
ASSETS := $(sort $(wildcard web/*.* web/dashboard/*))

$(BUILD)/generated/assets.inc: $(ASSETS) mk/web.mk
	@mkdir -p $(@D)
	@for file in $(ASSETS); do echo "{ \"/$$file\","; $(AS_C_STRING) $$file; echo '},'; done >$@

$(BUILD)/obj/cli/serve/assets.o: $(BUILD)/generated/assets.inc

NODE_TOOLS := node_modules/.installed
NODE_BIN := node_modules/.bin
SCRIPT_FILES = $(wildcard web/*.js web/*/*.js qa/browser/*.js qa/browser/*/*.js qa/grafana/*.js qa/workloads/node/*.mjs *.js)
PAGE_FILES = $(wildcard web/*.css web/*/*.css web/*/*.html)

$(NODE_TOOLS): package-lock.json
	@command -v npm >/dev/null || qa/install-packages node
	@cmp -s $< $@ || npm ci --loglevel=error
	@cp $< $@

.PHONY: lint-web format-web
lint-quick: lint-web
test bench: | $(NODE_TOOLS)

lint-web: $(NODE_TOOLS)
	@$(NODE_BIN)/prettier --check --log-level=warn $(SCRIPT_FILES) $(PAGE_FILES)
	@$(NODE_BIN)/eslint --max-warnings=0 $(SCRIPT_FILES)
	@$(NODE_BIN)/tsc

format-web: $(NODE_TOOLS)
	@$(NODE_BIN)/prettier --write --log-level=warn $(SCRIPT_FILES) $(PAGE_FILES)
