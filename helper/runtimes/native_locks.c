#include "runtimes/native_locks.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    /* glibc's layouts, which its static initialisers make part of its ABI. */
    MUTEX_CONTENDED = 2,
    MUTEX_OWNER = 8,
    RWLOCK_PHASE_FUTEX = 8,
    RWLOCK_WRITERS_FUTEX = 12,
    RWLOCK_WRITER = 24,
    RWLOCK_HIGHEST_PHASE = 3,

    MUSL_MUTEX_FUTEX = 4,
    MUSL_MUTEX_BUSY = 16, /* in place of a tid */

    LOCK_PI2 = 13, /* FUTEX_LOCK_PI2, which older headers lack */
    HIGHEST_TID = 4 << 20,
    LOWEST_ADDRESS = 4096,
};

static bool is_in_futex_call(const struct sample *sample, struct remote *memory)
{
    if (sample->flags & SAMPLE_32_BIT || !sample->user.known)
        return false;
    if (sample->flags & SAMPLE_OF_BLOCKED)
        return sample->system_call == SYS_futex;
    /* An interrupt may find the arguments of the last call still in their registers. */
    const uint64_t *value = sample->user.value;
#ifdef __aarch64__
    const uint32_t svc = 0xd4000001;
    return value[8] == SYS_futex && remote_u32(memory, value[REGISTER_PC] - sizeof(svc)) == svc;
#else
    (void)memory;
    return value[X86_RCX] == value[X86_RIP];
#endif
}

bool futex_wait_of(const struct sample *sample, struct remote *memory, struct futex_wait *out)
{
    uint32_t flags = sample_argument(sample, 1), operation = flags & FUTEX_CMD_MASK;
    *out = (struct futex_wait){ sample_argument(sample, 0), sample_argument(sample, 2),
                                flags & FUTEX_PRIVATE_FLAG,
                                operation == FUTEX_LOCK_PI || operation == LOCK_PI2,
                                operation == FUTEX_WAIT && !sample_argument(sample, 3) };
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || out->inherits_priority) &&
           out->address >= LOWEST_ADDRESS && out->address % sizeof(uint32_t) == 0 &&
           is_in_futex_call(sample, memory);
}

lock_id native_mutex_of(struct futex_wait wait)
{
    if (wait.value == (FUTEX_WAITERS | MUSL_MUTEX_BUSY) && wait.address % 8 == MUSL_MUTEX_FUTEX)
        return lock_id_of(LOCK_OWNERLESS, wait.address - MUSL_MUTEX_FUTEX);
    if (wait.inherits_priority || wait.value & FUTEX_WAITERS)
        return lock_id_of(LOCK_MUTEX_OF_WORD, wait.address);
    return lock_id_of(wait.is_private ? LOCK_MUTEX : LOCK_SHARED_MUTEX, wait.address);
}

lock_id native_rwlock_of(struct futex_wait wait)
{
    /* musl's sets the top bit, and has no owner. */
    if (wait.value & FUTEX_WAITERS)
        return lock_id_of(LOCK_OWNERLESS, wait.address);
    /* A thread waits on one of three words, and the lock is aligned to 8 bytes. */
    uint64_t offset = wait.address % 8                    ? RWLOCK_WRITERS_FUTEX
                      : wait.value > RWLOCK_HIGHEST_PHASE ? 0
                                                          : RWLOCK_PHASE_FUTEX;
    return lock_id_of(LOCK_RWLOCK, wait.address - offset);
}

bool native_wait_is_for_mutex(struct futex_wait wait)
{
    return wait.is_private && wait.address % 8 == 0 &&
           (wait.inherits_priority || (wait.is_plain && wait.value == MUTEX_CONTENDED));
}

/* Only a guess, so that the owner is read in time. The stack's names decide later. */
static void read_thread(void *state, const struct sample *sample, struct remote *memory,
                        struct thread_locks *out)
{
    (void)state;
    struct futex_wait wait;
    if (!futex_wait_of(sample, memory, &wait))
        return;
    if (wait.is_plain ? wait.value == MUTEX_CONTENDED || wait.value & FUTEX_WAITERS
                      : wait.inherits_priority)
        out->awaited = native_mutex_of(wait);
    else if (wait.value == RWLOCK_HIGHEST_PHASE)
        out->awaited = native_rwlock_of(wait);
}

static uint64_t read_owner(void *state, struct remote *memory, lock_id lock)
{
    (void)state;
    enum lock_type type = lock_type_of(lock);
    if (type == LOCK_OWNERLESS)
        return 0;
    uint64_t offset = type == LOCK_RWLOCK          ? RWLOCK_WRITER
                      : type == LOCK_MUTEX_OF_WORD ? 0
                                                   : MUTEX_OWNER;
    uint32_t tid = remote_u32(memory, lock_address(lock) + offset);
    tid &= type == LOCK_MUTEX_OF_WORD ? FUTEX_TID_MASK : UINT32_MAX;
    return tid && tid <= HIGHEST_TID ? LOCK_ALIAS_OF_TID(tid) : 0;
}

static bool recognize(struct image *image, const char *path)
{
    (void)image, (void)path;
    return true;
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    (void)target, (void)version;
    *state = NULL;
    return NULL;
}

const struct runtime native_locks_runtime = {
    .name = "Lock holders'",
    .recognize = recognize,
    .attach = attach,
    .detach = free,
    .locks = &(const struct lock_reader){ read_thread, read_owner, .shares_futex = true },
};
