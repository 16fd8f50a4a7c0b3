# The files by which PCP knows the agent's metrics. They are committed; a test keeps them current.

.PHONY: metric-files
metric-files: $(BUILD)/tools/describe-metrics
	for file in pmns help domain.h; do $< $$file >$$file; done
