# Installs where the PCP of this machine keeps such things.

PCP_CONF ?= $(PCP_DIR)/etc/pcp.conf
pcp = $(or $(shell sed -n 's/^PCP_$1=//p' $(PCP_CONF)),$2,$(error no PCP_$1 in $(PCP_CONF)))

# As PCP does, keep the files under /usr and link to them from where ./Install is run.
AGENT_LINKS = $(call pcp,PMDAS_DIR)/flamegraph
AGENT_DIR = $(call pcp,PMDASADM_DIR,$(call pcp,PMDAS_DIR))/flamegraph
AGENT_PROGRAMS = $(filter-out %/pmflamegraph,$(PROGRAMS)) Install Remove etc/refresh-pmlogger
AGENT_DATA := pmns help domain.h etc/root
AGENT_CONF = $(call pcp,SYSCONF_DIR)/flamegraph/flamegraph.conf
LOGGING_GROUP := pmlogconf/flamegraph/stacks
PMIE_RULES := pmieconf/flamegraph/hot_process pmieconf/flamegraph/growing_process
PMIE_METRIC := derived/flamegraph.conf
EXAMPLE_DIR = $(call pcp,DEMOS_DIR)/flamegraph

.PHONY: install
install: all
	install -D -m 755 -t "$(DESTDIR)$(AGENT_DIR)" $(AGENT_PROGRAMS)
	install -m 644 -t "$(DESTDIR)$(AGENT_DIR)" $(AGENT_DATA)
	install -d "$(DESTDIR)$(AGENT_LINKS)"
	[ $(AGENT_DIR) = $(AGENT_LINKS) ] || ln -sf -t "$(DESTDIR)$(AGENT_LINKS)" \
		$(addprefix $(AGENT_DIR)/,$(notdir $(AGENT_PROGRAMS) $(AGENT_DATA)))
	install -D -m 755 -t "$(DESTDIR)$(call pcp,BIN_DIR)" $(BUILD)/bin/pmflamegraph
	install -d "$(DESTDIR)$(call pcp,BINADM_DIR)"
	ln -sf $(call pcp,BIN_DIR)/pmflamegraph "$(DESTDIR)$(call pcp,BINADM_DIR)/pcp-flamegraph"
	[ -e "$(DESTDIR)$(AGENT_CONF)" ] || install -D -m 644 etc/flamegraph.conf "$(DESTDIR)$(AGENT_CONF)"
	install -D -m 644 etc/pmlogconf "$(DESTDIR)$(call pcp,SYSCONF_DIR)/$(LOGGING_GROUP)"
	install -D -m 644 etc/completion.bash "$(DESTDIR)$(call pcp,BASHSHARE_DIR,/usr/share/bash-completion/completions)/pmflamegraph"
	for rule in $(PMIE_RULES); do \
		sed 's|@SYSCONF_DIR@|$(call pcp,SYSCONF_DIR)|; s|@TMP_DIR@|$(call pcp,TMP_DIR)|' etc/pmie/$${rule##*/} | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(call pcp,SYSCONF_DIR)/$$rule" || exit; \
	done
	install -D -m 644 etc/pmie/derived.conf "$(DESTDIR)$(call pcp,SYSCONF_DIR)/$(PMIE_METRIC)"
	install -m 755 -t "$(DESTDIR)$(call pcp,BINADM_DIR)" etc/pmie/flamegraph-profile-hot etc/pmie/flamegraph-profile-growing
	for file in $(LOGGING_GROUP) $(PMIE_RULES) $(PMIE_METRIC); do \
		install -d "$(DESTDIR)$(call pcp,VAR_DIR)/config/$${file%/*}" && \
		ln -sf $(call pcp,SYSCONF_DIR)/$$file "$(DESTDIR)$(call pcp,VAR_DIR)/config/$$file" || exit; \
	done
# As one file, which can be pasted whole and opened without a web server.
	sed -e '/<script/{s/ src=.*/>/;r web/example/pmproxy.js' -e 'a </script>' -e '}' web/example/pmproxy.html | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(EXAMPLE_DIR)/pmproxy.html"
	for page in man/*.[0-9]; do \
		install -D -m 644 -t "$(DESTDIR)$(call pcp,MAN_DIR)/man$${page##*.}" $$page || exit; \
	done
	@[ -n "$(DESTDIR)" ] || echo "To start the agent: cd $(AGENT_LINKS) && ./Install"
