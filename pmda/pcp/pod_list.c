#include "pcp/pod_list.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "os/pod_logs.h"

#include <fcntl.h>

enum {
    MOST_MS = 500
};

static void add_word(void *words, const struct pod_log *log)
{
    if (*log->id)
        buffer_printf(words, "%s%s=%s", ((struct buffer *)words)->size ? " " : "", log->id,
                      log->full_name);
}

static void list(void *words)
{
    pod_logs_each(AT_FDCWD, add_word, words);
}

char *pod_list_read(struct task **late)
{
    if (*late && !task_is_done(*late, NULL))
        return NULL;
    pod_list_release(late);
    *late = task_start(list, xcalloc(1, sizeof(struct buffer)));
    AUTO(free) struct buffer *words = task_await(*late, MOST_MS) ? task_end(take(late)) : NULL;
    return words ? buffer_take_text(words) : NULL;
}

void pod_list_release(struct task **late)
{
    AUTO(free) struct buffer *words = task_end(take(late));
    if (words)
        buffer_release(words);
}
