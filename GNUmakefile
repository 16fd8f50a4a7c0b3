# make          build the programs into build/bin
# make demo     profile a loaded redis through a private pmcd
# make check    install what is missing, lint, and run the tests
# make check-long   run them with sanitizers, on other runtime versions and in guests
# make fuzz     fuzz every parser; make coverage counts the lines that tests reach
# make bench    measure the figures in docs/figures.md
# make install  install under $(DESTDIR), where PCP keeps such things
# make dist     pack the source into build/
# make deb      build a Debian package there

VERSION := $(file <VERSION)
BUILD ?= build
JOBS ?= $(shell nproc)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include mk/build.mk
include $(filter-out mk/build.mk,$(sort $(wildcard mk/*.mk)))

.PHONY: clean
clean:
	rm -rf $(BUILD)
