# The RPM, the SELinux module, and the packages in a booted machine.

.PHONY: selinux rpm check-fleet

selinux: $(BUILD)/selinux/pmdaflamegraph.pp
$(BUILD)/selinux/%.pp: packaging/selinux/%.te packaging/selinux/%.fc
	@mkdir -p $(@D)
	checkmodule -M -m -o $(@:.pp=.mod) $<
	semodule_package -o $@ -m $(@:.pp=.mod) -f $(<:.te=.fc)

rpm: dist
	env -u MAKEFLAGS -u MAKELEVEL -u BUILD rpmbuild -ta $(RPMFLAGS) \
		--define '_topdir $(abspath $(BUILD))/rpm' $(TARBALL)

check-fleet: deb
	qa/install-packages release fleet
	@BUILD=$(BUILD) QA_JOBS=1 QA_TIME_LIMIT=3600 qa/run $(or $(ONLY),$(wildcard qa/fleet/*.sh))
