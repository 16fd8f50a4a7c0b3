#include "worker/blame/lock_functions.h"

#include <sys/param.h>

enum {
    SEARCHED_FRAMES = 14
};

static const struct lock_function functions[] = {
    /* The C library's. A condition variable takes its mutex again through the first of these. */
    { "pthread_mutex_", "mutex", LOCK_AT_MUTEX, false },
    { "pthread_rwlock_", "rwlock", LOCK_AT_RWLOCK, false },
    { "lll_lock_wait_private", "in the C library", LOCK_AT_FUTEX, false },
    { "lll_lock_wait", "mutex", LOCK_AT_MUTEX, true },
    { "pthread_spin_lock", "pthread_spinlock_t", LOCK_ELSEWHERE, true },
    { "gomp_mutex_lock_slow", "omp_lock_t", LOCK_AT_FUTEX, true },
    /* Rust's. */
    { "Mutex::lock_contended", "Mutex", LOCK_AT_FUTEX, true },
    { "Mutex>::lock_contended", "Mutex", LOCK_AT_FUTEX, true },
    { "::read_contended", "RwLock", LOCK_AT_FUTEX, true },
    { "::write_contended", "RwLock", LOCK_BEFORE_FUTEX, true },
    { "RawMutex::lock_slow", "parking_lot::Mutex", LOCK_ELSEWHERE, true },
    { "RawRwLock::lock_shared_slow", "parking_lot::RwLock", LOCK_ELSEWHERE, true },
    { "RawRwLock::lock_exclusive_slow", "parking_lot::RwLock", LOCK_ELSEWHERE, true },
    /* For a runtime whose memory was not read in time. */
    { "ObjectMonitor::enter", "Java monitor", LOCK_ELSEWHERE, false },
    { "locks.ReentrantLock.lock", "java.util.concurrent.locks.ReentrantLock", LOCK_ELSEWHERE,
      false },
    { "locks.ReentrantReadWriteLock$", "java.util.concurrent.locks.ReentrantReadWriteLock",
      LOCK_ELSEWHERE, false },
    { "take_gil", "GIL", LOCK_ELSEWHERE, false },
    { "PyEval_RestoreThread", "GIL", LOCK_ELSEWHERE, false },
    { "LWLockAcquire", "LWLock", LOCK_ELSEWHERE, false },
    { "LWLockWaitForVar", "LWLock", LOCK_ELSEWHERE, false },
    { "ProcSleep", "Lock", LOCK_ELSEWHERE, true },
    { "perform_spin_delay", "spinlock", LOCK_ELSEWHERE, true },
};

static const struct lock_function *function_of(struct lock_functions *known,
                                               const struct naming *naming, frame_id frame)
{
    size_t row = map_number(&known->of_frame, frame);
    if (!row) {
        const char *name = frame_table_get(&naming->table, frame)->function.name;
        for (row = 1; row <= COUNT_OF(functions) && !strstr(name, functions[row - 1].name);)
            row++;
        map_set_number(&known->of_frame, frame, row);
    }
    return row <= COUNT_OF(functions) ? &functions[row - 1] : NULL;
}

const struct lock_function *lock_functions_find(struct lock_functions *known, struct naming *naming,
                                                const struct walk *walk)
{
    for (size_t i = 0; i < MIN(walk->frames.count, SEARCHED_FRAMES); i++) {
        const struct walked_frame *walked = &walk->frames.items[i];
        known->scratch.count = 0;
        if (walked->site)
            naming_add_native(naming, walk, walked, &known->scratch);
        else if (walked->role == FRAME_SCRIPT)
            *ARRAY_PUSH(&known->scratch) = walked->name;
        ARRAY_EACH (frame, &known->scratch) {
            const struct lock_function *function = function_of(known, naming, *frame);
            if (function)
                return function;
        }
    }
    return NULL;
}
