#include "process/process.h"

#include "base/clock.h"
#include "base/text.h"
#include "ipc/call.h"
#include "process/moved_code.h"
#include "targets/maps.h"

enum {
    PERF_MAP_SEARCH_PAUSE_MS = 20
};

void process_set_cgroup(struct process *process, const struct feed_process *news,
                        struct names *names)
{
    process->cgroup = names_intern_text(names, news->cgroup);
    process->container = names_intern_text(names, news->container);
    process->labels = container_labels_of(news->cgroup, news->container);
}

struct process *process_new(const struct feed_process *news, const struct process *parent,
                            struct names *names)
{
    struct process *process = xcalloc(1, sizeof(*process));
    process->pid = news->pid;
    process_set_cgroup(process, news, names);
    if (parent)
        mappings_copy(&process->mappings, &parent->mappings);
    return process;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    mappings_release(&process->mappings);
    jit_names_free(process->jit);
    free(process->attachments.items);
    free(process);
}

static void add_jit_file(struct process *process, enum jit_format format, int fd)
{
    if (fd < 0)
        return;
    if (!process->jit)
        process->jit = jit_names_new();
    jit_names_set_file(process->jit, format, fd);
    process->jit_read_ns = 0;
}

void process_map(struct process *process, struct modules *modules, const struct feed_mapping *news)
{
    struct module *module = modules_get(modules, news->file, news->path);
    struct mapping added = { news->start, news->end, news->offset, module,
                             .may_be_copy = maps_may_be_copy(news->path) };
    if (moved_code_add_mapping(&process->mappings, process->pid, added))
        process->examine_ns = 0;
    if (!module || news->start == news->end)
        return;
    process->examine_ns = 0;
    /* A runtime announces its jitdump by mapping it as code. */
    const char *name = text_basename(news->path);
    if (text_starts_with(name, "jit-") && text_ends_with(name, ".dump"))
        add_jit_file(process, JIT_DUMP, module_open_file(module));
}

const char *process_jit_name(struct process *process, int calls, uint64_t address, uint64_t time_ns)
{
    if (!process->has_perf_map &&
        time_ns > process->perf_map_sought_ns + PERF_MAP_SEARCH_PAUSE_MS * NS_PER_MS) {
        process->perf_map_sought_ns = clock_monotonic_ns();
        int fd = call_make(calls, CALL_OPEN_PERF_MAP, process->pid, 0, NULL).fd;
        process->has_perf_map = fd >= 0;
        add_jit_file(process, JIT_PERF_MAP, fd);
    }
    if (!process->jit)
        return NULL;
    /* One reading serves every sample that was taken before it. */
    if (time_ns > process->jit_read_ns) {
        process->jit_read_ns = clock_monotonic_ns();
        jit_names_refresh(process->jit);
    }
    return jit_names_find(process->jit, address, time_ns);
}
