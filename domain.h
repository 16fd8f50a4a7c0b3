/* Made from lib/metrics/metrics.c by `make metric-files`. */
#define FLAMEGRAPH 199
