# The release's tarball and Debian package, and the proof that they work on a clean system.

RELEASE := pmdaflamegraph-$(VERSION)
TARBALL := $(BUILD)/$(RELEASE).tar.gz
# An unpacked tarball has no git to ask, and nothing but what it came with and the build.
LIST_FILES := git ls-files -z --error-unmatch . GNUmakefile 2>/dev/null || \
	find . \( -path ./build -o -path ./bundle -o -path ./node_modules \) -prune -o ! -type d -printf '%P\0'

.PHONY: dist deb check-release
dist:
	@{ $(LIST_FILES); } | LC_ALL=C sort -zu | tar --create --null --owner=0 --group=0 \
		--numeric-owner --mode=u+w,go=u-w --transform='flags=r;s|^|$(RELEASE)/|' \
		--mtime="$$(sed -n 's/^ -- .*>  //p;T;q' debian/changelog)" --files-from=- \
		--directory=$(BUILD)/generated bundle/$(VIEWER_NAME) | gzip -9n >$(TARBALL)
	@echo $(TARBALL)

# From the tarball, so that it is known to be whole.
deb:
	qa/install-packages build package
	@$(MAKE) dist
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xf $(TARBALL) -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --no-sign
	cp $(BUILD)/deb/pmdaflamegraph_$(VERSION)_*.deb $(BUILD)
	@ls $(BUILD)/pmdaflamegraph_$(VERSION)_*.deb

check-release: deb
	for suite in bookworm trixie; do qa/release/build-packages $$suite $(BUILD)/packages/$$suite || exit; done
	qa/install-packages test release
	$(MAKE) $(NODE_TOOLS)
	@BUILD=$(BUILD) QA_TIME_LIMIT=1800 qa/run $(or $(ONLY),$(wildcard qa/release/*.sh))
