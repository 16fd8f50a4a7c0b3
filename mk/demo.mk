# From a fresh machine to a first flame graph.

.PHONY: demo
demo:
	qa/install-packages build demo
	$(MAKE) -j$(JOBS) all
	@BUILD=$(BUILD) qa/sandbox qa/demo $(BUILD)/demo.svg
