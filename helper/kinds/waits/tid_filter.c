#include "kinds/waits/tid_filter.h"

#include "base/buffer.h"

#include <sys/param.h>

static int compare_ascending(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

/* Gaps up to this size are closed. */
static pid_t widest_closed_gap(const pid_list *tids)
{
    if (tids->count <= TID_FILTER_RANGES)
        return 1;
    AUTO(free) pid_t *gaps = xcalloc(tids->count - 1, sizeof(*gaps));
    for (size_t i = 1; i < tids->count; i++)
        gaps[i - 1] = tids->items[i] - tids->items[i - 1];
    qsort(gaps, tids->count - 1, sizeof(*gaps), compare_ascending);
    return MAX(gaps[tids->count - 1 - TID_FILTER_RANGES], 1);
}

char *tid_filter_of(pid_list *tids, const pid_list *unwanted, pid_t above)
{
    qsort(tids->items, tids->count, sizeof(pid_t), compare_ascending);
    pid_t closed_gap = widest_closed_gap(tids);
    struct buffer filter = { 0 };
    AUTO(buffer_release) struct buffer exceptions = { 0 };
    size_t excepted = 0;
    for (size_t first = 0, last; first < tids->count; first = last + 1) {
        for (last = first;
             last + 1 < tids->count && tids->items[last + 1] - tids->items[last] <= closed_gap;)
            last++;
        pid_t low = tids->items[first], high = tids->items[last];
        buffer_printf(&filter, "%s(pid >= %d && pid <= %d)", first ? " || " : "(", low, high);
        ARRAY_EACH (tid, unwanted)
            if (*tid > low && *tid < high && excepted++ < TID_FILTER_EXCEPTIONS)
                buffer_printf(&exceptions, " && pid != %d", *tid);
    }
    if (above)
        buffer_printf(&filter, " || pid > %d", above);
    buffer_printf(&filter, ")%s", buffer_text(&exceptions));
    return buffer_take_text(&filter);
}
