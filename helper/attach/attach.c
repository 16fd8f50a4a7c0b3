#include "attach/attach.h"

#include "attach/jvm.h"
#include "base/memory.h"
#include "base/text.h"
#include "monitor/protocol.h"
#include "os/privilege.h"

#include <fcntl.h>

enum {
    TMP_FD = 3,
    MAPS_FD = 4,
    LIMIT_SECONDS = 15,
};

static const struct {
    const char *name;
    uint8_t (*ask)(const struct attached *process, const char *word);
    uint8_t out_of_reach;
} runtimes[] = {
    { "jvm", jvm_ask_for_map, JVM_OUT_OF_REACH },
};

int attach_run(char **words)
{
    alarm(LIMIT_SECONDS);
    struct attached process = { STDIN_FILENO, TMP_FD, MAPS_FD, { .pid = 0 } };
    bool has_tmp = fcntl(TMP_FD, F_GETFD) >= 0;
    AUTO(error_free) struct error *err = privilege_drop(REACH_ALL, false);
    if (!err)
        err = procfs_facts(process.dir, &process.facts);
    bool ready = has_tmp && !err && geteuid() == process.facts.user.uid;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (!text_equal(words[0], runtimes[i].name))
            continue;
        uint8_t answer =
            ready ? runtimes[i].ask(&process, words[1] ?: "") : runtimes[i].out_of_reach;
        return write(STDOUT_FILENO, &answer, 1) != 1;
    }
    return EXIT_FAILURE;
}
