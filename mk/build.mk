# The programs. Every .c file below a component's folder is built; none is listed here.

CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla
# PMAPI_VERSION 2 is the one interface that PCP 6 and 7 share.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DPMAPI_VERSION=2 -DFLAMEGRAPH_VERSION='"$(VERSION)"' \
	-Ilib -I$(BUILD)/generated
HARDENING := -fstack-protector-strong -fPIE -fno-plt -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
LINKING := -pie -pthread -Wl,--as-needed,-z,relro,-z,now

# See also instruments.mk.
ifdef SANITIZE
HARDENING := -fPIE -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
LINKING += -fsanitize=$(SANITIZE)
endif

# Only the uploader needs libcurl. Without it, or with S3=no, the agent stores in a directory alone.
S3 ?= $(shell $(CC) $(CPPFLAGS) -E -include curl/curl.h -x c /dev/null >/dev/null 2>&1 && echo yes)
COMPONENTS := pmda monitor helper publisher $(if $(filter yes,$(S3)),uploader) cli

pmda_PROGRAM := pmdaflamegraph
pmda_LIBS := -lpcp_pmda -lpcp -lcap -ljansson -lnettle -lz -lzstd -lseccomp

monitor_PROGRAM := flamegraph-monitor

helper_PROGRAM := flamegraph-helper
x86_64_LIBS := -lZydis
helper_LIBS = $($(ARCH)_LIBS) -ldw -lelf -liberty -lisal -lzstd -llzma -lz -lseccomp -ljansson

publisher_PROGRAM := flamegraph-publisher
publisher_LIBS := -ljansson -lz -lseccomp -lzstd

uploader_PROGRAM := flamegraph-uploader
uploader_LIBS := -lcurl -lnettle -ljansson -lz -lseccomp

cli_PROGRAM := pmflamegraph
cli_LIBS := -lpcp -larchive -liberty -ljansson -llzma -lz -lzstd -lpcre2-8 -lprotobuf-c

# A file whose name starts with an architecture's is built for that one alone.
ARCH := $(subst aarch64,arm64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))
only_for = $(shell find helper qa -name '$1*.c')
FOREIGN := $(foreach other,$(filter-out $(ARCH),x86_64 arm64),$(call only_for,$(other)))

sources_of = $(filter-out $(FOREIGN),$(sort $(if $(wildcard $1),$(shell find $1 -name '*.c'))))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $1/main.c,$(call sources_of,$1)))

# A component sees its own headers and lib's, never another's.
$(BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(LANGUAGE) -I$(firstword $(subst /, ,$<)) $(INCLUDES) $(WARNINGS) $(HARDENING) \
		$(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/obj/lib.a: $(call objects_of,lib)

define program
$(BUILD)/obj/$1.a: $(call objects_of,$1)

$(BUILD)/bin/$($1_PROGRAM): $(BUILD)/obj/$1/main.o $(BUILD)/obj/$1.a $(BUILD)/obj/lib.a
	@mkdir -p $$(@D)
	@echo "  LD  $$@"
	@$$(CC) $$(LINKING) $$(LDFLAGS) $$^ $$($1_LIBS) -lm -o $$@

PROGRAMS += $(if $(wildcard $1/main.c),$(BUILD)/bin/$($1_PROGRAM))
endef
$(foreach component,$(COMPONENTS),$(eval $(call program,$(component))))

# The agent finds this script as it does its other programs, beside itself.
PROGRAMS += $(BUILD)/bin/flamegraph-logger
$(BUILD)/bin/flamegraph-logger: etc/flamegraph-logger
	@install -D -m 755 $< $@

.PHONY: all
all: $(PROGRAMS)
ifeq ($(filter uploader,$(COMPONENTS)),)
	@echo "Built without S3, which needs libcurl's headers."
endif

-include $(if $(wildcard $(BUILD)/obj),$(shell find $(BUILD)/obj -name '*.d'))
