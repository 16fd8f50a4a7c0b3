#include "runtimes/lua/threads.h"

#include <sys/param.h>

enum {
    WORD_BYTES = 8,
    /* Below a return address, enough for a frame with a jmp_buf; above it, for the loop's own. */
    WORDS_BELOW = 56,
    WORDS_ABOVE = 24,
    MAX_NEAR = REGISTER_COUNT + WORDS_BELOW + WORDS_ABOVE,
    MAX_GUESSES = 8,
    MAX_READS = 64,
    MAX_NESTED_JUMPS = 256,
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 48,
};

struct search {
    struct puc_thread_finder *finder;
    struct puc_heap heap;
    const struct sample *sample;
    const uint64_t *words; /* the copy of the stack */
    size_t word_count;
    uint64_t sp;
    struct puc_thread *found; /* outermost first */
    size_t count;
};

/* The values around one place on the stack that may point into the heap. */
struct near {
    uint64_t value[MAX_NEAR];
    size_t count;
};

/* A thread is wanted whose entry lies between these. */
struct entry_bounds {
    uint64_t lowest, highest;
};

static bool is_in_copy(const struct search *search, uint64_t address)
{
    return address - search->sp < search->word_count * WORD_BYTES;
}

static bool copy_is_partial(const struct search *search)
{
    return search->sample->stack_bytes >= SAMPLE_STACK_BYTES;
}

/* 0 unless it is a thread that is running on this stack. Its protected calls make a list there. */
static uint64_t entry_of(const struct search *search, uint64_t thread)
{
    const struct puc_layout *layout = search->heap.layout;
    struct remote *memory = search->heap.memory;
    if (!puc_is(search->heap, thread, PUC_THREAD) ||
        remote_u8(memory, thread + layout->thread.status))
        return 0;
    uint64_t jump = remote_u64(memory, thread + layout->thread.jump);
    if (jump && !is_in_copy(search, jump) &&
        !(copy_is_partial(search) && jump - search->sp < SAMPLE_MAX_DEEP_BYTES))
        return 0;
    uint64_t stack = remote_u64(memory, thread + layout->thread.stack);
    uint64_t slot = remote_u64(memory, remote_u64(memory, thread + layout->thread.call) +
                                           layout->call.function);
    /* The first slot is that of a thread with no call. */
    if (slot <= stack || slot > remote_u64(memory, thread + layout->thread.stack_end))
        return 0;
    for (int passed = 0; jump && passed < MAX_NESTED_JUMPS; passed++) {
        uint64_t outer = is_in_copy(search, jump) ? search->words[(jump - search->sp) / WORD_BYTES]
                                                  : remote_u64(memory, jump);
        if (outer <= jump)
            return outer ? 0 : jump;
        jump = outer;
    }
    return jump ? 0 : UINT64_MAX;
}

static _Atomic uint64_t *memory_of(const struct search *search, uint64_t thread)
{
    return &search->finder
                ->remembered[(thread * 0x9e3779b97f4a7c15ULL >> 32) % PUC_REMEMBERED_THREADS];
}

static bool try_thread(struct search *search, uint64_t thread, struct entry_bounds bounds)
{
    if (search->count == PUC_MAX_THREADS)
        return false;
    uint64_t entry = entry_of(search, thread);
    search->heap.memory->failed = false;
    if (!entry || entry < bounds.lowest || entry > bounds.highest ||
        (search->count && entry >= search->found[search->count - 1].entry))
        return false;
    search->found[search->count++] = (struct puc_thread){ thread, entry };
    *memory_of(search, thread) = thread;
    return true;
}

static void add_near(const struct search *search, struct near *near, uint64_t value)
{
    if (value % WORD_BYTES == 0 && value >= LOWEST_ADDRESS && !(value >> ADDRESS_BITS) &&
        !is_in_copy(search, value))
        near->value[near->count++] = value;
}

static void gather(const struct search *search, size_t word, struct near *near)
{
    near->count = 0;
    for (size_t i = word - MIN(word, WORDS_BELOW); i < MIN(word + WORDS_ABOVE, search->word_count);
         i++)
        add_near(search, near, search->words[i]);
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (registers_know(&search->sample->user, i))
            add_near(search, near, search->sample->user.value[i]);
}

static size_t occurrences(const struct near *near, uint64_t value)
{
    size_t count = 0;
    for (size_t i = 0; i < near->count; i++)
        count += near->value[i] == value;
    return count;
}

static void strike(struct near *near, uint64_t value)
{
    size_t kept = 0;
    for (size_t i = 0; i < near->count; i++)
        if (near->value[i] != value)
            near->value[kept++] = near->value[i];
    near->count = kept;
}

static uint64_t best_guess(const struct search *search, const struct near *near)
{
    for (size_t i = 0; i < near->count; i++)
        if (*memory_of(search, near->value[i]) == near->value[i])
            return near->value[i];
    /* Nearly every function of Lua is passed the thread, and saves it. */
    uint64_t best = 0;
    for (size_t i = 0, most = 0; i < near->count; i++) {
        size_t count = occurrences(near, near->value[i]);
        if (count > most) {
            most = count;
            best = near->value[i];
        }
    }
    return best;
}

static void find_among(struct search *search, struct near *near, struct entry_bounds bounds)
{
    for (size_t i = 0; i < search->count; i++)
        strike(near, search->found[i].address);
    unsigned most_reads = search->heap.memory->reads + MAX_GUESSES;
    while (near->count &&
           search->heap.memory->reads < MIN(most_reads, MAX_READS + 4 * search->count)) {
        uint64_t guess = best_guess(search, near);
        if (try_thread(search, guess, bounds))
            return;
        strike(near, guess);
    }
}

/* It runs the latest thread that was found, unless C code has called into another state. */
static void pass_loop(struct search *search, size_t word)
{
    struct near near;
    gather(search, word, &near);
    if (!search->count || !occurrences(&near, search->found[search->count - 1].address))
        find_among(search, &near,
                   (struct entry_bounds){ search->sp + word * WORD_BYTES, UINT64_MAX });
}

static void pass_resume(struct search *search, size_t word)
{
    struct near near;
    gather(search, word, &near);
    uint64_t address = search->sp + word * WORD_BYTES;
    /* On arm64 a frame's return address lies below the rest of it. */
    find_among(
        search, &near,
        (struct entry_bounds){ address - (uint64_t)WORDS_BELOW * WORD_BYTES,
                               address + (uint64_t)WORDS_BELOW * WORD_BYTES * HAS_LINK_REGISTER });
}

size_t puc_threads_find(struct puc_thread_finder *finder, struct puc_heap heap,
                        const struct sample *sample, uint64_t earlier,
                        struct puc_thread out[PUC_MAX_THREADS])
{
    struct search search = {
        .finder = finder,
        .heap = heap,
        .sample = sample,
        .words = (const uint64_t *)(const void *)sample_stack(sample),
        .word_count = sample->stack_bytes / WORD_BYTES,
        .sp = sample->user.value[REGISTER_SP],
        .found = out,
    };
    if (earlier && copy_is_partial(&search))
        try_thread(&search, earlier,
                   (struct entry_bounds){ search.sp + sample->stack_bytes, UINT64_MAX });
    for (size_t word = search.word_count; word--;) {
        uint64_t address = return_address_plain(search.words[word]);
        if (address_range_has(finder->loop, address))
            pass_loop(&search, word);
        else if (address_range_has(finder->resume, address))
            pass_resume(&search, word);
    }
    if (address_range_has(finder->loop, sample->user.value[REGISTER_PC]) ||
        address_range_has(finder->loop, return_address_plain(sample->user.value[REGISTER_RETURN])))
        pass_loop(&search, 0);

    for (size_t i = 0; i < search.count / 2; i++) {
        struct puc_thread outer = out[i];
        out[i] = out[search.count - 1 - i];
        out[search.count - 1 - i] = outer;
    }
    return search.count;
}
