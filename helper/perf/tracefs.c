#include "perf/tracefs.h"

#include "base/file.h"
#include "base/memory.h"
#include "monitor/client.h"
#include <sys/stat.h>

enum {
    MAX_FORMAT_BYTES = 1 << 20
};

static struct error *read_format(const char *event, struct buffer *out)
{
    struct monitor_call call = { .type = MONITOR_OPEN_TRACEPOINT };
    struct monitor_result result;
    monitor_set_text(&call, event);
    TRY(monitor_call(&call, NULL, &result));
    AUTO(close) int fd = result.fds.items[0];
    return file_read_open(fd, event, MAX_FORMAT_BYTES, out);
}

struct error *tracefs_id(const char *event, uint64_t *id)
{
    static const char label[] = "\nID: ";
    AUTO(buffer_release) struct buffer format = { 0 };
    TRY(read_format(event, &format));
    const char *line = strstr(buffer_text(&format), label);
    if (!line)
        return error_new(ERROR_UNSUPPORTED, "this kernel's tracepoint %s has no id", event);
    *id = strtoull(line + strlen(label), NULL, 10);
    return NULL;
}

struct error *tracefs_sized_field(const char *event, const char *field, unsigned bytes,
                                  unsigned *offset)
{
    static const char label[] = ";\toffset:";
    AUTO(buffer_release) struct buffer format = { 0 };
    TRY(read_format(event, &format));
    AUTO(free) char *start = xasprintf(bytes ? " %s;" : " %s[", field);
    const char *line = strstr(buffer_text(&format), start);
    line = line ? strstr(line, label) : NULL;
    unsigned size = 0;
    if (!line || sscanf(line + strlen(label), "%u; size:%u", offset, &size) != 2 ||
        (bytes && size != bytes))
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel's tracepoint %s has no field %s of the usual size", event,
                         field);
    return NULL;
}

struct error *tracefs_field(const char *event, const char *field, unsigned *offset)
{
    return tracefs_sized_field(event, field, sizeof(uint64_t), offset);
}

struct error *tracefs_check_pids(void)
{
    const ino_t first_namespace = 0xEFFFFFFC; /* the kernel's PROC_PID_INIT_INO */
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != first_namespace)
        return error_new(ERROR_UNSUPPORTED,
                         "cannot tell which thread is woken: the kernel gives the host's pids, and "
                         "the collector is in another PID namespace; run it in the host's");
    return NULL;
}
