#include "import/java_threads.h"

#include "import/java.h"

#include <inttypes.h>

/* A thread that sleeps in one of these is RUNNABLE to the JVM, or has no state in the dump. */
static bool is_waiting(struct field frame)
{
    static const char *const methods[] = {
        "epollWait",
        "epollBusyWait",
        "EPoll.wait(",
        "KQueue.poll(",
        "kevent0(",
        "keventWait(",
        "keventPoll(",
        "ioUringEnter(",
        ".poll0(",
        "Net.poll(",
        "pollConnect(",
        "getQueuedCompletionStatus(",
        "socketAccept(",
        ".accept0(",
        "Net.accept(",
        "socketConnect(",
        ".connect0(",
        "socketRead0(",
        "SocketDispatcher.read0(",
        "SocketDispatcher.readv0(",
        ".receive0(",
        "LinuxWatchService.poll(",
        "waitForProcessExit",
        "lookupAllHostAddr(",
        "waitForReferencePendingList(",
        "takeVirtualThreadListToUnblock(",
        "Unsafe.park(",
        "VirtualThread.park",
        "VirtualThread.yieldContinuation(",
        "Continuation.yield",
        "Thread.sleep",
        "Object.wait",
    };
    const char *end = memchr(frame.text, '(', frame.length);
    frame.length = end ? (size_t)(end + 1 - frame.text) : frame.length;
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (field_find(frame, methods[i]))
            return true;
    return false;
}

void java_threads_end(struct java_threads *dump)
{
    struct reader *reader = dump->reader;
    size_t count = reader->stack.count;
    if (dump->carrier_frames && dump->carrier_frames < count) {
        reader_reverse_from(reader, 0);
        reader_reverse_from(reader, count - dump->carrier_frames);
        reader->stack.count = count - dump->carrier_frames;
        reader_reverse_from(reader, 0);
        reader->stack.count = count;
    }
    if (count && dump->runnable && !dump->waits) {
        if (!reader->options->omit_thread_names)
            reader_push(reader, dump->thread);
        reader_add_sample(reader, 1, dump->time_ns);
    } else if (count) {
        dump->idle_threads++;
    }
    reader->stack.count = dump->carrier_frames = 0;
    dump->in_thread = dump->runnable = dump->waits = false;
}

void java_threads_start(struct java_threads *dump, struct field name)
{
    java_threads_end(dump);
    dump->reader->labels.size = 0;
    reader_label(dump->reader, LABEL_THREAD, name);
    struct field stem = name;
    while (stem.length && is_digit(field_end(stem)[-1]))
        stem.length--;
    if (!dump->reader->options->tid && stem.length < name.length && field_ends_with(stem, "-"))
        name.length = stem.length - 1;
    dump->thread = reader_frame(dump->reader, name.length ? name : field_of("[unnamed thread]"));
    dump->in_thread = true;
}

void java_threads_add_frame(struct java_threads *dump, struct field frame)
{
    struct reader *reader = dump->reader;
    if (reader->stack.count == dump->carrier_frames)
        dump->waits = is_waiting(frame);
    /* Before Java 11, a socket's dispatcher read as a file's does. */
    if (reader->stack.count == dump->carrier_frames + 1)
        dump->waits |= field_find(frame, "SocketDispatcher.read(") != NULL;
    reader_push(reader, java_frame(reader, frame));
    if (reader_may_be_cut(reader) && !field_ends_with(frame, ")"))
        reader_drop_cut_stack(reader);
}

void java_threads_mount(struct java_threads *dump)
{
    dump->carrier_frames = dump->reader->stack.count;
    dump->runnable = true;
}

struct error *java_threads_finish(struct java_threads *dump)
{
    struct reader *reader = dump->reader;
    java_threads_end(dump);
    if (dump->idle_threads && !reader->stack_count)
        return error_new(ERROR_MALFORMED,
                         "no stacks: all %" PRIu64 " threads of these dumps were waiting",
                         dump->idle_threads);
    if (dump->idle_threads)
        profile_notef(reader->profile, "%s: left out %" PRIu64 " stacks of waiting threads.",
                      reader->path, dump->idle_threads);
    return NULL;
}
