#include "runtimes/postgres_locks.h"

#include "base/text.h"
#include "runtimes/lock_reader.h"

#define WAIT_EVENT "my_wait_event_info" /* from version 14 on */
#define LOCK_NAMES "LockTagTypeNames"
/* Up to version 16 the names of lightweight locks are in two tables, and later in one. */
#define SINGLE_LWLOCK_NAMES "IndividualLWLockNames"
#define FIRST_SINGLE_LWLOCK "ShmemIndex" /* whose number is 1 */
#define FIRST_LWLOCK_GROUP "XactBuffer"

enum {
    CLASS_SHIFT = 24,
    CLASS_LWLOCK = 1,
    CLASS_LOCK = 3,
    NUMBER_MASK = 0xffff,
    NAME_BYTES = 48,
    SEARCHED_BYTES = 64 << 10, /* on each side of LOCK_NAMES, for a table that has no symbol */
    MOST_BUILT_IN_LWLOCKS = 128,
};

struct postgres {
    const struct runtime_target *target;
    uint64_t wait_event;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, WAIT_EVENT) && runtime_defines(image, LOCK_NAMES);
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    (void)version;
    struct postgres *postgres = *state = xmalloc(sizeof(*postgres));
    *postgres = (struct postgres){ target, runtime_symbol(target, WAIT_EVENT) };
    return NULL;
}

static void read_thread(void *state, const struct sample *sample, struct remote *memory,
                        struct thread_locks *out)
{
    (void)sample;
    const struct postgres *postgres = state;
    uint32_t event = remote_u32(memory, remote_u64(memory, postgres->wait_event));
    if (event >> CLASS_SHIFT == CLASS_LWLOCK || event >> CLASS_SHIFT == CLASS_LOCK)
        out->awaited = lock_id_of(LOCK_POSTGRES, event);
}

static bool read_name(const struct runtime_target *target, uint64_t table, uint64_t index,
                      char out[NAME_BYTES])
{
    uint64_t text = remote_u64(target->memory, table + index * sizeof(text));
    struct cursor bytes = image_bytes_at(target->image, text - target->bias);
    snprintf(out, NAME_BYTES, "%s", cursor_string(&bytes));
    return *out;
}

/* The address of a pointer to that text, or 0. */
static uint64_t find_in_table(const struct runtime_target *target, const char *wanted)
{
    uint64_t middle = runtime_symbol(target, LOCK_NAMES);
    char name[NAME_BYTES];
    for (uint64_t at = middle - SEARCHED_BYTES; at < middle + SEARCHED_BYTES; at += sizeof(at))
        if (read_name(target, at, 0, name) && text_equal(name, wanted))
            return at;
    return 0;
}

/* An extension's lock has a number past the table's end, where there is a gap or another table. */
static bool read_name_within(const struct runtime_target *target, uint64_t table, uint64_t first,
                             uint64_t index, char out[NAME_BYTES])
{
    for (uint64_t at = first; at < index; at++)
        if (!read_name(target, table, at, out))
            return false;
    return index < MOST_BUILT_IN_LWLOCKS && read_name(target, table, index, out);
}

static bool read_listed_name(const struct runtime_target *target, const char *symbol,
                             uint64_t index, uint64_t *count, char out[NAME_BYTES])
{
    uint64_t address, size = 0;
    bool found = image_find_symbol(target->image, symbol, &address, &size);
    *count = size / sizeof(address);
    return found && index < *count && read_name(target, address + target->bias, index, out);
}

static bool read_lwlock_name(const struct runtime_target *target, uint64_t number,
                             char out[NAME_BYTES])
{
    uint64_t singles;
    if (read_listed_name(target, SINGLE_LWLOCK_NAMES, number, &singles, out))
        return true;
    uint64_t groups = find_in_table(target, FIRST_LWLOCK_GROUP);
    if (singles)
        return groups && number >= singles &&
               read_name_within(target, groups, 0, number - singles, out);
    uint64_t table = find_in_table(target, FIRST_SINGLE_LWLOCK) - sizeof(table);
    return groups > table &&
           read_name_within(target, table, (groups - table) / sizeof(table), number, out);
}

static void add_name(void *state, lock_id lock, uint64_t detail, struct buffer *out)
{
    (void)detail;
    const struct postgres *postgres = state;
    bool is_light = lock_address(lock) >> CLASS_SHIFT == CLASS_LWLOCK;
    uint64_t number = lock & NUMBER_MASK, count;
    char name[NAME_BYTES];
    if (!(is_light ? read_lwlock_name(postgres->target, number, name)
                   : read_listed_name(postgres->target, LOCK_NAMES, number, &count, name)))
        snprintf(name, sizeof(name), "%u", (unsigned)number);
    buffer_printf(out, "%s:%s", is_light ? "LWLock" : "Lock", name);
}

const struct runtime postgres_locks_runtime = {
    .name = "PostgreSQL's lock",
    .recognize = recognize,
    .attach = attach,
    .detach = free,
    .locks = &(const struct lock_reader){ read_thread, .add_name = add_name },
};
