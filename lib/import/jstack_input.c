/* Thread dumps of jstack and `jcmd Thread.print`, in which each running thread is one sample. */
#include "base/clock.h"
#include "import/java.h"

#include <inttypes.h>

struct jstack {
    struct reader *reader;
    uint64_t time_ns; /* of the dump */
    bool in_thread, runnable, waits;
    name_id thread;
    uint64_t idle_threads;
};

/* A thread that sleeps in one of these native methods is RUNNABLE to the JVM. */
static bool is_waiting(struct field frame)
{
    static const char *const methods[] = {
        "epollWait(",
        "EPoll.wait(",
        "KQueue.poll(",
        "kevent0(",
        ".poll0(",
        "Net.poll(",
        "socketAccept(",
        ".accept0(",
        "Net.accept(",
        "socketRead0(",
        "waitForReferencePendingList(",
    };
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (field_find(frame, methods[i]))
            return true;
    return false;
}

static void end_thread(struct jstack *dump)
{
    struct reader *reader = dump->reader;
    if (reader->stack.count && dump->runnable && !dump->waits) {
        if (!reader->options->omit_thread_names)
            reader_push(reader, dump->thread);
        reader_add_sample(reader, 1, dump->time_ns);
    } else if (reader->stack.count) {
        dump->idle_threads++;
    }
    reader->stack.count = 0;
    dump->in_thread = dump->runnable = dump->waits = false;
}

/* "pool-1-thread-7" #14 prio=5 ... */
static void start_thread(struct jstack *dump, struct field line)
{
    end_thread(dump);
    struct field name = field_between(line.text + 1, strrchr(line.text, '"')), stem = name;
    while (stem.length && is_digit(field_end(stem)[-1]))
        stem.length--;
    if (!dump->reader->options->tid && stem.length < name.length && field_ends_with(stem, "-"))
        name.length = stem.length - 1;
    dump->thread = reader_frame(dump->reader, name);
    dump->in_thread = true;
}

static void read_thread_line(struct jstack *dump, struct field line)
{
    static const char *const remarks[] = {
        "- ",         "Locked ownable",   "No compile task",
        "Compiling:", "Carrying virtual", "Mounted virtual",
        NULL,
    };
    struct reader *reader = dump->reader;
    if (field_starts_with(line, "at ")) {
        dump->waits |= !reader->stack.count && is_waiting(line);
        reader_push(reader, java_frame(reader, field_after(line, strlen("at "))));
    } else if (field_starts_with(line, "java.lang.Thread.State:")) {
        dump->runnable = field_ends_with(line, " RUNNABLE");
    } else if (!field_starts_with_any(line, remarks)) {
        reader_reject(reader);
    }
}

static struct error *read_jstack(struct reader *reader)
{
    struct jstack dump = { .reader = reader, .time_ns = READER_NO_TIME };
    for (struct field line; reader_line(reader, &line);) {
        line = field_after(line, 0);
        struct tm date = { 0 };
        if (!line.length) {
            end_thread(&dump);
        } else if (line.text[0] == '"' && strchr(line.text + 1, '"')) {
            start_thread(&dump, line);
        } else if (is_digit(line.text[0]) && strptime(line.text, "%Y-%m-%d %H:%M:%S", &date)) {
            end_thread(&dump);
            dump.time_ns = (uint64_t)timegm(&date) * NS_PER_SECOND;
        } else if (dump.in_thread) {
            read_thread_line(&dump, line);
        } else if (field_starts_with(line, "at ")) {
            /* All else between threads is the JVM's own report, which each version words anew. */
            reader_reject(reader);
        }
    }
    end_thread(&dump);
    if (dump.idle_threads && !reader->stack_count)
        return error_new(ERROR_MALFORMED,
                         "no stacks: all %" PRIu64 " threads of these jstack dumps were waiting",
                         dump.idle_threads);
    if (dump.idle_threads)
        profile_notef(reader->profile, "%s: left out %" PRIu64 " stacks of waiting threads.",
                      reader->path, dump.idle_threads);
    return NULL;
}

const struct input_format jstack_input = {
    .name = "jstack",
    .description = "jstack output",
    .signature = "^Full thread dump |^[ \t]*java\\.lang\\.Thread\\.State: ",
    .read = read_jstack,
};
