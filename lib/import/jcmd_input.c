/* What `jcmd PID Thread.dump_to_file` writes, as text or with -format=json. Before Java 25 it gives
 * no states, and no "at".
 *
 *   #22 "request-1" virtual RUNNABLE 2026-01-05T10:00:00.002Z
 *       at java.base/java.lang.VirtualThread.run(VirtualThread.java:460)
 */
#include "base/clock.h"
#include "import/java_threads.h"
#include "import/json_file.h"

/* Without "java.base/" or "app//". The slash in the name of a lambda's class stays. */
static struct field without_module(struct field frame)
{
    struct field rest = frame;
    for (size_t at = 0; at < frame.length && frame.text[at] != '(' && frame.text[at] != '$'; at++)
        if (frame.text[at] == '/')
            rest = field_after(frame, at + 1);
    return rest;
}

static void add_frame(struct java_threads *dump, struct field frame)
{
    /* A carrier's virtual thread is listed too, and would count twice. */
    bool carries = !dump->reader->stack.count && field_find(frame, "vm.Continuation.run(");
    java_threads_add_frame(dump, without_module(frame));
    dump->waits |= carries;
}

static bool is_runnable(struct field state)
{
    return !field_find(state, "WAITING") && !field_find(state, "BLOCKED") &&
           !field_find(state, "TERMINATED");
}

static void take_time(struct java_threads *dump, const char *text)
{
    struct tm date = { 0 };
    if (strptime(text, "%Y-%m-%dT%H:%M:%S", &date))
        dump->time_ns = (uint64_t)timegm(&date) * NS_PER_SECOND;
}

/* NULL unless the line is a thread's first. */
static const char *name_start(struct field line)
{
    uint64_t id;
    const char *after = line.text[0] == '#' ? skip_number(line.text + 1, &id) : line.text;
    return after > line.text + 1 && !strncmp(after, " \"", 2) && strchr(after + 2, '"') ? after + 2
                                                                                        : NULL;
}

static void read_text(struct java_threads *dump)
{
    for (struct field line; reader_line(dump->reader, &line);) {
        line = field_after(line, 0);
        const char *name = name_start(line), *name_end = strrchr(line.text, '"');
        if (name) {
            java_threads_start(dump, field_between(name, name_end));
            dump->runnable = is_runnable(field_of(name_end));
        } else if (!line.length) {
            java_threads_end(dump);
        } else if (!dump->in_thread) {
            take_time(dump, line.text);
        } else if (!field_starts_with(line, "- ")) {
            add_frame(dump,
                      field_starts_with(line, "at ") ? field_after(line, strlen("at ")) : line);
        }
    }
}

static struct error *read_json(struct java_threads *dump)
{
    AUTO(json_decref) json_t *file = NULL;
    TRY(json_file_read(dump->reader, &file));
    dump->reader->source.lacks_last_break = false;
    json_t *whole = json_object_get(file, "threadDump"), *container, *thread, *frame;
    take_time(dump, json_file_text(whole, "time").text);
    size_t i, j, k;
    json_array_foreach (json_object_get(whole, "threadContainers"), i, container) {
        json_array_foreach (json_object_get(container, "threads"), j, thread) {
            java_threads_start(dump, json_file_text(thread, "name"));
            dump->runnable = is_runnable(json_file_text(thread, "state"));
            json_array_foreach (json_object_get(thread, "stack"), k, frame)
                add_frame(dump, field_of(json_string_value(frame) ?: ""));
        }
    }
    return NULL;
}

static struct error *read_jcmd(struct reader *reader)
{
    struct java_threads dump = { .reader = reader, .time_ns = READER_NO_TIME };
    if (json_recognize(reader->head))
        TRY(read_json(&dump));
    else
        read_text(&dump);
    return java_threads_finish(&dump);
}

static bool recognize(const struct head *head)
{
    if (json_recognize(head))
        return json_head_has(head, "threadDump");
    for (size_t i = 0; i + 1 < head->lines.count; i++)
        if (name_start(field_after(head->lines.items[i], 0)) &&
            field_ends_with(head->lines.items[i + 1], ")"))
            return true;
    return false;
}

const struct input_format jcmd_input = {
    .name = "jcmd",
    .description = "a thread dump of jcmd",
    .recognize = recognize,
    .is_not_only_lines = true,
    .measure = MEASURE_CPU_SAMPLES,
    .read = read_jcmd,
};
