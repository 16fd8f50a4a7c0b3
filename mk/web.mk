# The viewer that every SVG embeds, and the checks of web/. Only the checks need node.

# An SVG cannot load modules, so these are joined into one script, in this order.
VIEWER_SCRIPTS := $(addprefix web/,embedded.js)

# Drops imports, exports, indentation, and the lines that hold only a comment.
SQUEEZE := sed -E -e 's/^\s+//' -e '/^(import |\/\/|\/\*.*\*\/$$|$$)/d' \
	-e '/^\/\*/{/\*\//!{:more;N;/\*\//!bmore;d}}' -e 's/^export //'

$(BUILD)/generated/viewer.inc: web/viewer.css $(VIEWER_SCRIPTS) mk/web.mk
	@mkdir -p $(@D)
	@{ echo '<style><![CDATA['; $(SQUEEZE) web/viewer.css; echo ']]></style>'; \
	   echo '<script><![CDATA['; echo '(() => {"use strict";'; $(SQUEEZE) $(VIEWER_SCRIPTS); \
	   echo '})();'; echo ']]></script>'; } | sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' >$@

$(BUILD)/obj/lib/render/svg.o: $(BUILD)/generated/viewer.inc
