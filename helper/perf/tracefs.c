#include "perf/tracefs.h"

#include "base/file.h"
#include "base/memory.h"
#include "monitor/client.h"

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

struct error *tracefs_field(const char *event, const char *field, unsigned *offset)
{
    AUTO(buffer_release) struct buffer format = { 0 };
    TRY(read_format(event, &format));
    AUTO(free) char *start = xasprintf(" %s;\toffset:", field);
    const char *line = strstr(buffer_text(&format), start);
    unsigned size = 0;
    if (!line || sscanf(line + strlen(start), "%u; size:%u", offset, &size) != 2 ||
        size != sizeof(uint64_t))
        return error_new(ERROR_UNSUPPORTED, "this kernel's tracepoint %s has no 64-bit field %s",
                         event, field);
    return NULL;
}
