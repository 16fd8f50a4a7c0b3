/* The thread dumps of jstack and `jcmd Thread.print`. */
#include "base/clock.h"
#include "import/java_threads.h"

static void read_thread_line(struct java_threads *dump, struct field line)
{
    static const char *const remarks[] = { "- ", "Locked ownable", "No compile task",
                                           "Compiling:", NULL };
    if (field_starts_with(line, "at "))
        java_threads_add_frame(dump, field_after(line, strlen("at ")));
    else if (field_starts_with(line, "java.lang.Thread.State:"))
        dump->runnable = field_ends_with(line, " RUNNABLE");
    else if (field_starts_with(line, "Carrying virtual"))
        dump->runnable = true;
    else if (field_starts_with(line, "Mounted virtual") && !reader_may_be_cut(dump->reader))
        java_threads_mount(dump);
    else if (reader_may_be_cut(dump->reader) && !field_starts_with(line, "- "))
        reader_drop_cut_stack(dump->reader);
    else if (!field_starts_with_any(line, remarks))
        reader_reject(dump->reader);
}

static struct error *read_jstack(struct reader *reader)
{
    struct java_threads dump = { .reader = reader, .time_ns = READER_NO_TIME };
    for (struct field line; reader_line(reader, &line);) {
        line = field_after(line, 0);
        struct tm date = { 0 };
        if (!line.length) {
            java_threads_end(&dump);
        } else if (line.text[0] == '"' && strchr(line.text + 1, '"')) {
            /* "pool-1-thread-7" #14 prio=5 ... */
            java_threads_start(&dump, field_between(line.text + 1, strrchr(line.text, '"')));
        } else if (is_digit(line.text[0]) && strptime(line.text, "%Y-%m-%d %H:%M:%S", &date)) {
            java_threads_end(&dump);
            dump.time_ns = (uint64_t)timegm(&date) * NS_PER_SECOND;
        } else if (dump.in_thread) {
            read_thread_line(&dump, line);
        } else if (field_starts_with(line, "at ")) {
            /* All else between threads is the JVM's own report, which each version words anew. */
            reader_reject(reader);
        }
    }
    return java_threads_finish(&dump);
}

const struct input_format jstack_input = {
    .name = "jstack",
    .description = "jstack output",
    .signature = "^Full thread dump |^[ \t]*java\\.lang\\.Thread\\.State: ",
    .measure = MEASURE_CPU_SAMPLES,
    .read = read_jstack,
};
