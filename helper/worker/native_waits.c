#include "worker/native_waits.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* glibc's, which are part of its ABI. */
enum {
    MUTEX_CONTENDED = 2,
    MUTEX_OWNER = 8,
    MUTEX_USERS = 12,
    RWLOCK_PHASE_FUTEX = 8,
    RWLOCK_WRITERS_FUTEX = 12,
    RWLOCK_WRITER = 24,
    RWLOCK_HIGHEST_FUTEX_VALUE = 3,
};

/* These are newer than the oldest kernel headers that it builds with. */
enum {
    CALL_EPOLL_PWAIT2 = 441,
    OPERATION_LOCK_PI2 = 13,
};

#define INPUT "input"
#define OUTPUT "its output to be taken"
#define EVENTS "any of its descriptors"
#define SIGNAL "a signal"
#define DISK "a file to reach the disk"
#define FILE_LOCK "a file lock"

static const struct {
    long number;
    const char *what;
    bool has_fd; /* as its first argument */
} calls[] = {
    /* clang-format off */
    { SYS_read, INPUT, true }, { SYS_readv, INPUT, true }, { SYS_pread64, INPUT, true },
    { SYS_preadv, INPUT, true }, { SYS_recvfrom, INPUT, true }, { SYS_recvmsg, INPUT, true },
    { SYS_recvmmsg, INPUT, true },
    { SYS_write, OUTPUT, true }, { SYS_writev, OUTPUT, true }, { SYS_pwrite64, OUTPUT, true },
    { SYS_pwritev, OUTPUT, true }, { SYS_sendto, OUTPUT, true }, { SYS_sendmsg, OUTPUT, true },
    { SYS_sendmmsg, OUTPUT, true }, { SYS_sendfile, OUTPUT, true },
    { SYS_accept, "a connection", true }, { SYS_accept4, "a connection", true },
    { SYS_connect, "a server to accept", true },
    { SYS_fsync, DISK, true }, { SYS_fdatasync, DISK, true }, { SYS_sync_file_range, DISK, true },
    { SYS_msync, DISK, false }, { SYS_flock, FILE_LOCK, true },
    { SYS_openat, "a file to open", false },
    { SYS_epoll_pwait, EVENTS, false }, { CALL_EPOLL_PWAIT2, EVENTS, false },
    { SYS_ppoll, EVENTS, false }, { SYS_pselect6, EVENTS, false },
    { SYS_io_uring_enter, "asynchronous I/O", false }, { SYS_io_getevents, "asynchronous I/O", false },
    { SYS_nanosleep, WAITS_FOR_TIMER, false }, { SYS_clock_nanosleep, WAITS_FOR_TIMER, false },
    { SYS_rt_sigsuspend, SIGNAL, false }, { SYS_rt_sigtimedwait, SIGNAL, false },
    { SYS_wait4, "a child process", false }, { SYS_waitid, "a child process", false },
    { SYS_semop, "a System V semaphore", false }, { SYS_semtimedop, "a System V semaphore", false },
    { SYS_msgrcv, "a message", false }, { SYS_mq_timedreceive, "a message", false },
#ifdef SYS_poll
    { SYS_epoll_wait, EVENTS, false }, { SYS_poll, EVENTS, false }, { SYS_select, EVENTS, false },
    { SYS_pause, SIGNAL, false }, { SYS_vfork, "a child process", false },
#endif
    /* clang-format on */
};

/* The first whose function is among the callers counts. */
static const struct {
    const char *function, *what;
    bool is_lock;
} futex_users[] = {
    { "pthread_cond_", WAITS_FOR_CONDITION, false },
    { "Condvar::wait", WAITS_FOR_CONDITION, false },
    { "sem_wait", "a semaphore", false },
    { "sem_timedwait", "a semaphore", false },
    { "sem_clockwait", "a semaphore", false },
    { "pthread_barrier_", "a barrier", false },
    { "pthread_once", "an initialisation", false },
    { "Mutex::lock_contended", "mutex", true },
    { "RwLock::read_contended", "rwlock", true },
    { "RwLock::write_contended", "rwlock", true },
    { "pthread_mutex_", "mutex", true },
    { "__lll_lock_wait_private", "C library lock", true },
    { "runtime.notesleep", "work", false },
    { "runtime.notetsleep", "work", false },
};

static void name_lock(struct wait *out, const char *sort, uint64_t address, pid_t owner)
{
    WAIT_DESCRIBE(out, "%s", sort);
    out->lock = address;
    out->owner_tid = owner;
}

static void explain_rwlock(const struct native_waiter *waiter, uint64_t futex, uint32_t value,
                           struct wait *out)
{
    /* A thread waits on one of three words, and the lock is aligned to 8 bytes. */
    uint64_t lock = futex % 8                            ? futex - RWLOCK_WRITERS_FUTEX
                    : value > RWLOCK_HIGHEST_FUTEX_VALUE ? futex
                                                         : futex - RWLOCK_PHASE_FUTEX;
    /* musl's sets the top bit, and is laid out otherwise. */
    if (value & FUTEX_WAITERS) {
        name_lock(out, "rwlock", futex, 0);
        return;
    }
    name_lock(out, "rwlock", lock, (pid_t)remote_u32(waiter->memory, lock + RWLOCK_WRITER));
    uint32_t readers = remote_u32(waiter->memory, lock);
    out->held_by_readers = !out->owner_tid && !(readers & 1) && readers >> 3;
}

/* Without symbols too, a mutex is known by the thread that it names as its owner. */
static bool explain_mutex(const struct native_waiter *waiter, uint64_t futex, uint32_t value,
                          struct wait *out)
{
    struct remote *memory = waiter->memory;
    pid_t owner = (pid_t)remote_u32(memory, futex + MUTEX_OWNER);
    bool is_robust = value & FUTEX_WAITERS && (pid_t)(value & FUTEX_TID_MASK) == owner;
    if ((value != MUTEX_CONTENDED && !is_robust) || owner <= 0 ||
        !remote_u32(memory, futex + MUTEX_USERS) ||
        !(strstr(waiter->callers, "pthread_mutex_") || waiter->is_thread(waiter->context, owner)))
        return false;
    name_lock(out, "mutex", futex, owner);
    return true;
}

static bool explain_by_caller(const struct native_waiter *waiter, uint64_t futex, struct wait *out)
{
    for (size_t i = 0; i < COUNT_OF(futex_users); i++) {
        if (strstr(waiter->callers, futex_users[i].function)) {
            name_lock(out, futex_users[i].what, futex_users[i].is_lock ? futex : 0, 0);
            return true;
        }
    }
    return false;
}

static void explain_futex(const struct native_waiter *waiter, struct wait *out)
{
    const struct sample *sample = waiter->sample;
    uint64_t futex = sample_argument(sample, 0);
    uint32_t flags = sample_argument(sample, 1), value = sample_argument(sample, 2);
    uint32_t operation = flags & FUTEX_CMD_MASK;
    out->is_timed = sample_argument(sample, 3);
    if (operation == FUTEX_LOCK_PI || operation == OPERATION_LOCK_PI2) {
        name_lock(out, "mutex", futex, (pid_t)(remote_u32(waiter->memory, futex) & FUTEX_TID_MASK));
        return;
    }
    if (strstr(waiter->callers, "pthread_rwlock_")) {
        explain_rwlock(waiter, futex, value, out);
        return;
    }
    bool is_known = explain_by_caller(waiter, futex, out);
    bool may_be_mutex =
        is_known ? strstr(waiter->callers, "pthread_mutex_") != NULL : operation == FUTEX_WAIT;
    if ((may_be_mutex && explain_mutex(waiter, futex, value, out)) || is_known)
        return;
    /* The kernel clears a thread's number in its descriptor as it ends, and wakes its joiner. */
    bool joins = !(flags & FUTEX_PRIVATE_FLAG) && waiter->is_thread(waiter->context, (pid_t)value);
    name_lock(out, joins ? WAITS_FOR_THREAD : "a futex", 0, joins ? (pid_t)value : 0);
}

void native_wait_explain(const struct native_waiter *waiter, struct wait *out)
{
    const struct sample *sample = waiter->sample;
    uint32_t command = sample_argument(sample, 1);
    bool locks_file =
        sample->system_call == SYS_fcntl && (command == F_SETLKW || command == F_OFD_SETLKW);
    if (sample->system_call == SYS_futex)
        explain_futex(waiter, out);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].number != (locks_file ? SYS_flock : sample->system_call))
            continue;
        /* Watching no descriptor is a way to sleep. */
        bool sleeps = sample->system_call == SYS_pselect6 && !(int)sample_argument(sample, 0);
        WAIT_DESCRIBE(out, "%s", sleeps ? WAITS_FOR_TIMER : calls[i].what);
        out->has_fd = calls[i].has_fd;
        out->fd = (int)sample_argument(sample, 0);
    }
}
