/* flamegraph-helper: the part of pmdaflamegraph that touches targets. It is started by the agent
 * and by pmflamegraph, not by hand. */
#include "base/text.h"
#include "collect/collector.h"
#include "inspect/inspection.h"

enum {
    EXIT_USAGE = 2
};

static const struct {
    const char *name;
    int (*run)(const struct collector_arguments *arguments);
} modes[] = {
    { "collect", collector_run },
    { "survey", inspect_survey },
    { "symbolize", inspect_symbolize },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(modes); i++) {
        if (!text_equal(argv[1], modes[i].name))
            continue;
        struct collector_arguments arguments = { .user = DEFAULT_UNPRIVILEGED_USER,
                                                 .debug_dirs = COLLECTOR_DEBUG_DIRS };
        AUTO(collector_argv_free) char **words = NULL;
        AUTO(error_free) struct error *err = collector_words_read(argv + 2, &words);
        if (!err)
            err = collector_arguments_parse(words, &arguments);
        int status = err ? EXIT_USAGE : modes[i].run(&arguments);
        if (err)
            fprintf(stderr, "flamegraph-helper: %s\n", err->message);
        free(arguments.expected.items);
        return status;
    }
    fprintf(stderr, "flamegraph-helper is started by pmdaflamegraph and pmflamegraph; to profile "
                    "without the agent, run pmflamegraph record --local\n");
    return EXIT_USAGE;
}
