# The programs that check the runtimes' version tables are linted with Debian's headers.

LAYOUT_STAMP = $(BUILD)/tidy/qa/workloads/$1/layout.c.ok
SYSTEM_HEADERS = -Ihelper $(patsubst -I%,-isystem %,$(shell $1))

$(call LAYOUT_STAMP,python): WORKLOAD_FLAGS = $(call SYSTEM_HEADERS,/usr/bin/python3-config --includes)
$(call LAYOUT_STAMP,perl): WORKLOAD_FLAGS = $(call SYSTEM_HEADERS,perl -MExtUtils::Embed -e ccopts)
