/* flamegraph-helper: the part of pmdaflamegraph that touches targets. flamegraph-monitor starts it,
 * once for each process of a collector. */
#include "attach/attach.h"
#include "base/text.h"
#include "collect/collector.h"
#include "debuginfod/fetcher.h"
#include "inspect/inspection.h"
#include "ipc/output.h"
#include "worker/worker.h"

enum {
    EXIT_USAGE = 2
};

static const struct mode {
    const char *name;
    struct error *(*confine)(void); /* before it reads anything */
    int (*run)(const struct collector_arguments *arguments);
} modes[] = {
    { "collect", collector_confine, collector_run },
    { "unwind", worker_confine, worker_run },
    { "fetch", fetcher_confine, fetcher_run },
    { "survey", inspection_confine, inspect_survey },
    { "symbolize", inspection_confine, inspect_symbolize },
};

static int run(const struct mode *mode, char **given)
{
    struct error *unconfined = mode->confine();
    if (unconfined)
        return output_exit_status(unconfined);
    struct collector_arguments arguments = { .debug_dirs = COLLECTOR_DEBUG_DIRS };
    AUTO(collector_argv_free) char **words = NULL;
    AUTO(error_free) struct error *err = collector_words_read(given, &words);
    if (!err)
        err = collector_arguments_parse(words, &arguments);
    int status = err ? EXIT_USAGE : mode->run(&arguments);
    if (err)
        fprintf(stderr, "flamegraph-helper: %s\n", err->message);
    free(arguments.expected.items);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 2 && text_equal(argv[1], "attach"))
        return attach_run(argv + 2);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(modes); i++)
        if (text_equal(argv[1], modes[i].name))
            return run(&modes[i], argv + 2);
    fprintf(stderr, "flamegraph-helper is started by pmdaflamegraph and pmflamegraph; to profile "
                    "without the agent, run pmflamegraph record --local\n");
    return EXIT_USAGE;
}
