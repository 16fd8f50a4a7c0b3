#include "runtimes/go/goroutines.h"

#include "base/text.h"

#include <gelf.h>
#include <sys/param.h>

enum {
    /* g.atomicstatus moves between versions. A lock and the goroutine's number follow it. */
    FIRST_STATUS_OFFSET = 128,
    LAST_STATUS_OFFSET = 168,
    NUMBER_AFTER_STATUS = 8,
    MAIN_NUMBER = 1,

    STATUS_RUNNABLE = 1,
    STATUS_WAITING = 4,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_BEING_SCANNED = 0x1000,

    MAX_SEARCHED_BYTES = 64 << 20,
    MAX_LISTED = 1 << 26,
    WAIT_DEPTH = 8,
    TRIES = 3,
};

struct slice {
    uint64_t items, count, capacity;
};

/* The runtime's own numbers for these change with each version. The outermost that fits counts. */
static const struct {
    const char *function, *what;
} waits[] = {
    { "runtime.chanrecv", "a channel to receive from" },
    { "runtime.chansend", "a channel to send on" },
    { "runtime.selectgo", "a select" },
    { "runtime.block", "ever" },
    { "runtime.netpollblock", "a descriptor to be ready" },
    { "time.Sleep", WAITS_FOR_TIMER },
    { "runtime.semacquire", "a semaphore" },
    { "sync.runtime_notifyListWait", WAITS_FOR_CONDITION },
    { "sync.(*Mutex).", "a sync.Mutex" },
    { "internal/sync.(*Mutex).", "a sync.Mutex" },
    { "sync.runtime_SemacquireMutex", "a sync.Mutex" },
    { "sync.runtime_SemacquireRWMutex", "a sync.RWMutex" },
    { "sync.(*RWMutex).", "a sync.RWMutex" },
    { "sync.(*WaitGroup).", "a sync.WaitGroup" },
};

void goroutines_release(struct goroutines *all)
{
    map_release(&all->wait_of_site);
}

static uint32_t status_at(struct remote *memory, uint64_t address)
{
    return remote_u32(memory, address) & ~STATUS_BEING_SCANNED;
}

/* 0 unless that is the first goroutine. */
static uint32_t find_status_offset(struct remote *memory, uint64_t g)
{
    if (!g || remote_u64(memory, g + G_SAVED_SELF) != g)
        return 0;
    for (uint32_t at = LAST_STATUS_OFFSET; at >= FIRST_STATUS_OFFSET; at -= sizeof(uint64_t))
        if (remote_u64(memory, g + at + NUMBER_AFTER_STATUS) == MAIN_NUMBER &&
            status_at(memory, g + at) - 1 < STATUS_LEAKED)
            return at;
    return 0;
}

static bool search(struct goroutines *all, struct remote *memory, uint64_t start, size_t size)
{
    AUTO(free) uint64_t *words = xmalloc(size + 1);
    size_t count = remote_read_some(memory, start, words, size) / sizeof(*words);
    for (size_t i = 0; i + 3 <= count; i++) {
        struct slice slice = { words[i], words[i + 1], words[i + 2] };
        if (slice.items < REMOTE_PAGE_BYTES || !slice.count || slice.count > slice.capacity ||
            slice.capacity > MAX_LISTED)
            continue;
        all->status_offset = find_status_offset(memory, remote_u64(memory, slice.items));
        if (all->status_offset) {
            all->list = start + i * sizeof(*words);
            return true;
        }
    }
    return false;
}

/* Programs are often stripped, so the list is known by its looks: the variable that is a slice
 * whose first item is goroutine 1. */
static bool find_list(struct goroutines *all, const struct runtime_target *target)
{
    Elf *elf = image_elf(target->image);
    GElf_Shdr header;
    size_t names;
    for (Elf_Scn *section = NULL;
         elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && text_ends_with(name, ".bss") &&
            search(all, target->memory, header.sh_addr + target->bias,
                   MIN(header.sh_size, MAX_SEARCHED_BYTES)))
            return true;
    }
    return false;
}

/* An index into `waits`, plus 2; or 1. */
static size_t wait_at(struct goroutines *all, struct image *image, const struct site *site)
{
    size_t found = map_number(&all->wait_of_site, (uintptr_t)site);
    struct go_function function;
    if (found)
        return found;
    found = 1;
    if (image_go_function(image, site->named_at, &function))
        for (size_t i = 0; i < COUNT_OF(waits); i++)
            found = text_starts_with(function.name, waits[i].function) ? i + 2 : found;
    map_set_number(&all->wait_of_site, (uintptr_t)site, found);
    return found;
}

static void explain(struct goroutines *all, struct image *image, const struct walk *walk,
                    struct wait *out)
{
    size_t found = 1;
    for (size_t i = 0; i < MIN(walk->frames.count, WAIT_DEPTH); i++) {
        const struct walked_frame *frame = &walk->frames.items[i];
        size_t here = frame->site && frame->module->tables.image == image
                          ? wait_at(all, image, frame->site)
                          : 1;
        found = here > 1 ? here : found;
    }
    if (found > 1)
        WAIT_DESCRIBE(out, "%s", waits[found - 2].what);
}

/* Returns false if it moved on meanwhile. */
static bool add_goroutine(struct goroutines *all, const struct runtime_target *target, uint64_t g,
                          struct task_reader *reader)
{
    struct remote *memory = target->memory;
    uint64_t before[(LAST_STATUS_OFFSET + 8) / 8], after[COUNT_OF(before)];
    size_t size = all->status_offset + sizeof(uint32_t);
    if (remote_read_some(memory, g, before, size) != size)
        return false;
    uint32_t status = (uint32_t)before[all->status_offset / 8] & ~STATUS_BEING_SCANNED;
    bool is_runnable = status == STATUS_RUNNABLE || status == STATUS_PREEMPTED;
    if (!is_runnable && status != STATUS_WAITING && status != STATUS_LEAKED)
        return true;
    /* One that works for the garbage collector is said to wait, on its thread. */
    if (before[G_M / 8])
        return true;

    struct sample *sample = reader->sample;
    uint64_t sp = before[G_SAVED_SP / 8];
    sample->stack_bytes = remote_read_some(memory, sp, (uint8_t *)sample_stack(sample),
                                           MIN(before[G_STACK_HIGH / 8] - sp, reader->stack_room));
    sample->stack_bytes &= ~7U;
    if (remote_read_some(memory, g, after, size) != size ||
        memcmp(before, after, G_SAVED_SELF) != 0)
        return false;
    sample->user = (struct registers){ 0 };
    registers_set(&sample->user, REGISTER_SP, sp);
    registers_set(&sample->user, REGISTER_PC, before[G_SAVED_PC / 8]);
    walk_run(reader->walk);
    remote_forget(memory, memory->fd);

    struct wait wait = { 0 };
    if (reader->wants_waits)
        explain(all, target->image, reader->walk, &wait);
    reader->add(reader, &wait, is_runnable);
    return true;
}

void goroutines_list(struct goroutines *all, const struct runtime_target *target,
                     struct task_reader *reader)
{
    struct remote *memory = target->memory;
    if (!all->list && !find_list(all, target)) {
        /* A job that lasts may have met the program before it had made its first. */
        if (reader->wants_waits || ++all->failed_searches > TRIES)
            reader->hidden = "this build of Go keeps them in an unknown way";
        return;
    }
    struct slice slice;
    remote_read(memory, all->list, &slice, sizeof(slice));
    size_t count = MIN(slice.count, MAX_TASKS);
    AUTO(free) uint64_t *gs = xcalloc(count + 1, sizeof(*gs));
    count = remote_read_some(memory, slice.items, gs, count * sizeof(*gs)) / sizeof(*gs);
    for (size_t i = 0; i < count; i++) {
        int tries = 0;
        while (gs[i] && tries < TRIES && !add_goroutine(all, target, gs[i], reader))
            tries++;
        reader->unreadable += tries == TRIES;
    }
}
