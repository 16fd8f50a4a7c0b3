# Tests on other releases of Debian. See qa/distribution/run.

SUITES ?= trixie sid

# One downloads while the other builds.
.PHONY: check-distributions $(SUITES:%=check-on-%)
check-distributions:
	qa/install-packages distribution-host
	@$(MAKE) -j$(words $(SUITES)) --keep-going --output-sync $(SUITES:%=check-on-%)

$(SUITES:%=check-on-%): check-on-%:
	@BUILD=$(BUILD) qa/distribution/run $* $(ONLY)
