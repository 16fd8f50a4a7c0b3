# The messages of Grafana's API, and the tools that check it against Grafana's own code.

QUERIER := $(BUILD)/generated/querier.pb-c

$(QUERIER).c: cli/serve/querier.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<
$(QUERIER).h: $(QUERIER).c ;

$(BUILD)/obj/cli/querier.pb-c.o: $(QUERIER).c
	@mkdir -p $(@D)
	@$(CC) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/obj/cli.a: $(BUILD)/obj/cli/querier.pb-c.o
$(call objects_of,cli/serve) $(BUILD)/obj/qa/fuzz/targets/grafana.o other-headers: | $(QUERIER).h

qa/grafana/node_modules/.installed: qa/grafana/package-lock.json
	@cmp -s $< $@ || npm ci --loglevel=error --prefix $(<D)
	@cp $< $@

.PHONY: check-grafana-panel
check-grafana-panel: qa/grafana/node_modules/.installed node_modules/.installed
	@$(MAKE) test ONLY=qa/grafana/panel.sh

install: install-grafana
.PHONY: install-grafana
install-grafana:
	install -D -m 644 -t "$(DESTDIR)$(EXAMPLE_DIR)/grafana" etc/grafana/*
