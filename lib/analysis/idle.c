#include "analysis/idle.h"

#include "analysis/owners.h"
#include "base/text.h"
#include "model/spelling.h"

enum {
    /* Of the program's own frames above a wait on a queue or a condition. */
    POOL_DEPTH = 1,
    NAMED_POOL_DEPTH = 3, /* if one of them is named as a pool's are */
    LOOP_DEPTH = 2,       /* of those between an event loop and its wait */
};

enum role {
    WAITS_FOR_WORK = 1 << 0,       /* whatever it calls */
    IDLE_IF_LAST = 1 << 1,         /* it also runs the work */
    IDLE_IF_NEXT_TO_LAST = 1 << 2, /* likewise, but it waits through its language's library */
    RUNTIME_THREAD = 1 << 3,       /* idle unless it has language frames */
    WAITS_ON_QUEUE = 1 << 4,       /* a pool's idle thread, or one that awaits an answer */
    JOINS = 1 << 5,
    IS_BUSY = 1 << 6, /* what it waits for is not work */
    SCHEDULES = 1 << 7,
    IDLE_CPU = 1 << 8,
    NAMED_AS_POOL = 1 << 9,
    IS_MAIN = 1 << 10,
    IN_LANGUAGE = 1 << 11,
    ENDS_WAIT = 1 << 12,
    PASSED_PROCESS = 1 << 13,
    POLLS = 1 << 14, /* an event loop, or a client that awaits an answer */
    NAMED_AS_LOOP = 1 << 15,
    POLLS_MANY = 1 << 16, /* likewise, but more often the former */
    HANDLES_EVENTS = 1 << 17,
    INHERITED = ~(IDLE_IF_LAST | IDLE_IF_NEXT_TO_LAST),
};

/* A word stands for the functions that end in it after `_`, `.` or `:`. After `@` comes the end of
 * the file's path. */
static const struct {
    enum role role;
    const char *words;
} functions[] = {
    { WAITS_FOR_WORK,
      "accept accept4 Accept accept0 secure_read uv__io_poll pause sigsuspend sigtimedwait sigwait "
      "sigwaitinfo g_poll g_main_context_poll "
      "poll_dispatch select_dispatch aeApiPoll gomp_barrier_wait_end "
      /* Java */
      "ThreadPoolExecutor.getTask ForkJoinPool.awaitWork Reference.waitForReferencePendingList "
      "ReferenceQueue.remove NativeReferenceQueue.remove "
      "VirtualThread.takeVirtualThreadListToUnblock "
      /* Go */
      "runtime.stopm runtime.stoplockedm runtime.findRunnable runtime.findrunnable runtime.sysmon "
      "runtime.templateThread signal.signal_recv runtime.ensureSigM.func1 runtime.gcBgMarkWorker "
      "runtime.bgsweep runtime.bgscavenge runtime.forcegchelper (*connReader).backgroundRead "
      "runtime.updateMaxProcsGoroutine "
      /* Rust */
      "worker::Context::park_timeout sleep::Sleep::sleep "
      /* Python */
      "_shutdown@threading.py serve_forever@asyncio/base_events.py" },
    { IDLE_IF_LAST,
      "_worker@futures/thread.py TimerThread.mainLoop DelayScheduler.loop "
      "Reference.tryHandlePending "
      "runtime.runfinq runtime.runFinalizers runtime.runCleanups (*persistConn).writeLoop "
      "(*DB).connectionOpener worker_thread rescuer_thread smpboot_thread_fn kthread_worker_fn "
      "kthreadd" },
    { IDLE_IF_NEXT_TO_LAST,
      "_run_once@base_events.py serve_forever@socketserver.py handle_one_request@http/server.py" },
    { RUNTIME_THREAD,
      "thread_native_entry java_start JavaMain JLI_Launch uv_cond_wait uv_sem_wait" },
    { WAITS_ON_QUEUE,
      "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait sem_wait "
      "new_sem_wait_slow64 "
      "condition_variable::wait Condvar::wait runtime.chanrecv ArrayBlockingQueue.take "
      "LinkedBlockingQueue.take LinkedBlockingQueue.poll LinkedBlockingDeque.take "
      "PriorityBlockingQueue.take SynchronousQueue.take LinkedTransferQueue.take DelayQueue.take "
      "get@/queue.py get@/queues.py" },
    { POLLS, "poll ppoll select pselect" },
    { POLLS_MANY, "epoll_wait epoll_pwait epoll_pwait2 EPoll.wait epollWait kevent" },
    { JOINS, "pthread_join pthread_clockjoin_ex" },
    /* PostgreSQL waits for locks and replicas with epoll too. */
    { IS_BUSY, "PortalRun ProcSleep SyncRepWaitForLSN secure_write" },
    { SCHEDULES, "schedule finish_task_switch" },
    { IDLE_CPU, "do_idle cpu_idle cpu_startup_entry" },
    { IS_MAIN, "libc_start_main" },
};

/* In a function's name, in any case. */
static const char *const pool_words[] = { "work", "pool", "queue", "job", "task", "background" };

static const char *const event_words[] = { "loop",   "event",    "reactor", "poller",
                                           "uv_run", "dispatch", "selector" };

static bool ends_in_word(const char *name, size_t length, const char *word, size_t word_length)
{
    const char *tail = name + length - word_length;
    return length >= word_length && memcmp(tail, word, word_length) == 0 &&
           (tail == name || strchr("_.:", tail[-1]));
}

/* A bare word of the C library must not stand for a method of the same name, such as
 * Visitor.accept, which may call anything. */
static bool is_listed(const char *words, const char *name, struct spelling parts, bool is_library)
{
    for (const char *word = words, *end; *word; word = end + (*end == ' ')) {
        end = strchrnul(word, ' ');
        const char *file = memchr(word, '@', end - word);
        size_t length = (file ?: end) - word, file_length = file ? end - file - 1 : 0;
        if (!ends_in_word(name, parts.function_length, word, length))
            continue;
        if (file ? parts.file_length >= file_length &&
                       memcmp(parts.file + parts.file_length - file_length, file + 1,
                              file_length) == 0
                 : is_library || length == parts.function_length || memchr(word, '.', length) ||
                       memchr(word, ':', length))
            return true;
    }
    return false;
}

static unsigned role_of_word(const char *name)
{
    if (text_starts_with(name, "[libjvm.so"))
        return RUNTIME_THREAD;
    if (text_starts_with(name, "[libjemalloc.so"))
        return NAMED_AS_POOL;
    if (text_equal(name, "[Java code]") || text_equal(name, FRAME_LATE) ||
        text_equal(name, FRAME_UNREADABLE) || text_equal(name, FRAME_TRUNCATED))
        return IN_LANGUAGE | IS_MAIN;
    if (text_starts_with(name, FRAME_LOCK) || text_equal(name, FRAME_PREEMPTED) ||
        text_equal(name, FRAME_DEADLOCK) || text_equal(name, FRAME_STOPPED) ||
        text_equal(name, FRAME_UNINTERRUPTIBLE))
        return IS_BUSY;
    if (text_starts_with(name, FRAME_WAITS_FOR "the end of "))
        return JOINS;
    return frame_is_waiting(name) || text_equal(name, FRAME_WOKEN_BY) ? ENDS_WAIT : 0;
}

static unsigned role_of(const char *name, struct name_facts facts)
{
    if (*name == '[')
        return role_of_word(name);
    struct spelling parts = spelling_of(name, strlen(name));
    /* A native method has a file, and no line. */
    const char *file = facts.is_language && !parts.file ? strstr(name, " (") : NULL;
    parts.function_length = file ? (size_t)(file - name) : parts.function_length;
    unsigned role = (facts.is_language ? IN_LANGUAGE : 0) | (facts.is_entry ? IS_MAIN : 0);
    /* The kernel's own functions for these calls say no more, and it has others so named. */
    bool is_library = facts.origin <= CODE_SYSTEM || text_starts_with(name, "sun.nio.") ||
                      text_starts_with(name, "java.net.");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        role |= is_listed(functions[i].words, name, parts, is_library) ? functions[i].role : 0;
    if (facts.origin < CODE_PACKAGE)
        return role;
    AUTO(free) char *function = xstrndup(name, parts.function_length);
    for (size_t i = 0; i < COUNT_OF(pool_words); i++)
        role |= strcasestr(function, pool_words[i]) ? NAMED_AS_POOL : 0;
    for (size_t i = 0; i < COUNT_OF(event_words); i++)
        role |= strcasestr(function, event_words[i]) ? HANDLES_EVENTS : 0;
    role |=
        strcasestr(function, "loop") || text_equal(function, "PostmasterMain") ? NAMED_AS_LOOP : 0;
    const char *last_part = strrchr(function, '.') ?: function;
    return role | (strcasestr(last_part, "idle") ? IDLE_IF_LAST | NAMED_AS_POOL : 0);
}

/* What is known of a stack down to one of its frames. */
struct path {
    uint32_t roles;
    uint8_t own_frames;
    uint8_t loop_frames; /* what that was at the last that HANDLES_EVENTS */
    bool is_settled;     /* the frames from here on are another thread's */
};

static struct path extend(struct path path, const char *name, unsigned role,
                          struct name_facts facts)
{
    if (path.is_settled || spelling_is_group(name) || strstr(name, FRAME_THREAD_ID))
        return path;
    bool is_process = !(path.roles & PASSED_PROCESS) && !facts.has_file && !facts.is_language;
    if (is_process)
        return (struct path){ .roles = PASSED_PROCESS };
    /* An interpreter's native frames say nothing of its program. */
    if (facts.is_language && !(path.roles & IN_LANGUAGE))
        path = (struct path){ .roles = path.roles & (RUNTIME_THREAD | IS_BUSY) };
    bool in_language = path.roles & IN_LANGUAGE;
    bool counts = !in_language || facts.is_language || facts.is_inlined;
    if (in_language && !counts)
        role &= ~(WAITS_ON_QUEUE | NAMED_AS_POOL | IS_MAIN | IDLE_IF_LAST | POLLS);
    bool is_own = counts && facts.origin >= CODE_PACKAGE;
    bool is_work = counts && (facts.origin >= CODE_STANDARD ||
                              (facts.origin == CODE_KERNEL && text_starts_with(name, "process_")));
    if (is_work && (facts.is_language || !in_language)) {
        bool was_next = path.roles & IDLE_IF_NEXT_TO_LAST && !is_own;
        path.roles = (path.roles & INHERITED) | (was_next ? IDLE_IF_LAST : 0);
    }
    path.own_frames += is_own && !facts.is_inlined && path.own_frames < UINT8_MAX;
    path.loop_frames = role & HANDLES_EVENTS ? path.own_frames : path.loop_frames;
    path.roles |= role | PASSED_PROCESS;
    path.is_settled = frame_starts_other_side(name);
    return path;
}

static bool is_idle(struct path path, bool all_wait, bool switches_wait)
{
    unsigned roles = path.roles;
    if (roles & IDLE_CPU)
        return true;
    bool waits = all_wait || roles & ENDS_WAIT || (switches_wait && roles & SCHEDULES);
    if (!waits || roles & IS_BUSY)
        return false;
    unsigned pool_depth = roles & NAMED_AS_POOL ? NAMED_POOL_DEPTH : POOL_DEPTH;
    return roles & (WAITS_FOR_WORK | IDLE_IF_LAST) ||
           (roles & (RUNTIME_THREAD | IN_LANGUAGE)) == RUNTIME_THREAD ||
           ((roles & (WAITS_ON_QUEUE | IS_MAIN)) == WAITS_ON_QUEUE &&
            path.own_frames <= pool_depth) ||
           (roles & POLLS && roles & NAMED_AS_LOOP && path.own_frames <= NAMED_POOL_DEPTH) ||
           (roles & POLLS_MANY &&
            (path.own_frames <= pool_depth ||
             (roles & HANDLES_EVENTS && path.own_frames - path.loop_frames <= LOOP_DEPTH))) ||
           (roles & JOINS && roles & IS_MAIN && path.own_frames <= POOL_DEPTH);
}

static bool has_name(const struct profile *profile, const char *name)
{
    return names_find(profile->names, name, strlen(name));
}

bool idle_is_marked(const struct profile *profile)
{
    return has_name(profile, FRAME_SLEEPING) || has_name(profile, FRAME_WOKEN_BY);
}

bool *idle_nodes(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    bool all_wait = info->measure && text_equal(info->measure, MEASURE_THREADS);
    bool switches_wait = !idle_is_marked(profile) && info->kind != profile_kinds;
    AUTO(free) struct name_facts *facts = owners_facts(profile);
    AUTO(free) unsigned *roles = xcalloc(names_count(profile->names), sizeof(*roles));
    for (name_id name = 1; name < names_count(profile->names); name++)
        roles[name] = role_of(names_text(profile->names, name), facts[name]);

    AUTO(free) struct path *paths = xcalloc(profile->nodes.count, sizeof(*paths));
    bool *idle = xcalloc(profile->nodes.count, sizeof(*idle));
    for (node_id id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        paths[id] = extend(paths[node->parent], names_text(profile->names, node->name),
                           roles[node->name], facts[node->name]);
        idle[id] = is_idle(paths[id], all_wait, switches_wait);
    }
    return idle;
}
