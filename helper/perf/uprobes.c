#include "perf/uprobes.h"

#include "monitor/client.h"
#include "perf/attributes.h"
#include "perf/tracefs.h"

struct error *uprobes_begin(struct uprobes *uprobes)
{
    struct monitor_result result;
    TRY(monitor_call(&(struct monitor_call){ .type = MONITOR_BEGIN_PROBES }, NULL, &result));
    snprintf(uprobes->subsystem, sizeof(uprobes->subsystem), "%.63s", result.reply.text);
    return NULL;
}

struct error *uprobes_add(const char *name, int file, uint64_t offset, unsigned flags)
{
    struct monitor_call call = { MONITOR_ADD_PROBE, flags, .number = offset };
    monitor_set_text(&call, name);
    return monitor_call(&call, PASSING(file), NULL);
}

struct error *uprobes_event(const struct uprobes *uprobes, const char *name,
                            struct uprobe_event *out)
{
    AUTO(free) char *event = xasprintf("%s:%s", uprobes->subsystem, name);
    TRY(tracefs_id(event, &out->id));
    TRY(tracefs_field(event, "sp", &out->sp_at));
    TRY(tracefs_field(event, "caller", &out->caller_at));
    return tracefs_field(event, "flags", &out->flags_at);
}

int uprobe_keep_registered(const struct uprobe_event *event)
{
    struct perf_event_attr attr = attributes_silent();
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.config = event->id;
    attr.disabled = 1;
    return attributes_open_own(&attr);
}

struct uprobe_hit uprobe_hit_of(const struct uprobe_event *event, const struct ring_sample *sample)
{
    struct cursor raw = cursor_over(sample->raw, sample->raw_bytes);
    return (struct uprobe_hit){ tracefs_value(raw, event->sp_at),
                                tracefs_value(raw, event->caller_at),
                                tracefs_value(raw, event->flags_at) };
}
