/* Prints `pmns`, `help` or `domain.h` from the table of metrics: see `make metric-files`. */
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "metrics/metrics.h"

#define NOTICE "Made from lib/metrics/metrics.c by `make metric-files`."

/* Names that share a prefix are next to each other in the table. */
static void print_subtree(const char *prefix)
{
    size_t length = strlen(prefix);
    ARRAY(char *) subtrees = { 0 };
    printf("\n%s {\n", prefix);
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
        if (!text_starts_with(metric->name, prefix) || metric->name[length] != '.')
            continue;
        const char *leaf = metric->name + length + 1, *dot = strchr(leaf, '.');
        if (!dot) {
            printf("    %-12s FLAMEGRAPH:%d:%u\n", leaf, metric->cluster, metric->item);
        } else if (!subtrees.count ||
                   !text_starts_with(metric->name, subtrees.items[subtrees.count - 1])) {
            printf("    %.*s\n", (int)(dot - leaf), leaf);
            *ARRAY_PUSH(&subtrees) = xstrndup(metric->name, dot - metric->name);
        }
    }
    puts("}");
    ARRAY_EACH (subtree, &subtrees) {
        print_subtree(*subtree);
        free(*subtree);
    }
    free(subtrees.items);
}

static void print_help(void)
{
    puts("# " NOTICE);
    printf("\n@ FLAMEGRAPH.%d %s\n", METRIC_JOB_INDOM_SERIAL, METRIC_JOB_INDOM_SUMMARY);
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
        printf("\n@ %s %s\n", metric->name, metric->summary);
        if (metric->help)
            puts(metric->help);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "pmns")) {
        puts("/* " NOTICE " */");
        print_subtree("flamegraph");
    } else if (argc == 2 && text_equal(argv[1], "help")) {
        print_help();
    } else if (argc == 2 && text_equal(argv[1], "domain.h")) {
        printf("/* " NOTICE " */\n#define FLAMEGRAPH %d\n", METRIC_DOMAIN);
    } else {
        fputs("usage: describe-metrics pmns|help|domain.h\n", stderr);
        return 2;
    }
    return 0;
}
