#include "symbols/code_history.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/names.h"

/* A range is filed by its start, in the finest of several grids whose cells it fits. So whatever
 * holds an address is in that address's cell or the one before, and adding takes constant time. */
static const unsigned cell_bits[] = { 10, 14, 20, 32 };

enum {
    MAX_RANGES = 1 << 20,
    MAX_NAME_BYTES = 64 << 20,
};

struct entry {
    uint64_t start, time_ns;
    uint32_t size;
    name_id name;
    uint32_t earlier; /* in the same cell: index + 1 */
};

struct code_history {
    ARRAY(struct entry) entries;
    struct map latest[COUNT_OF(cell_bits)]; /* cell to index + 1 */
    struct names *names;
    size_t name_bytes;
};

struct code_history *code_history_new(void)
{
    struct code_history *history = xcalloc(1, sizeof(*history));
    history->names = names_new();
    return history;
}

static void release(struct code_history *history)
{
    for (size_t grid = 0; grid < COUNT_OF(cell_bits); grid++)
        map_release(&history->latest[grid]);
    names_free(history->names);
    free(history->entries.items);
}

void code_history_free(struct code_history *history)
{
    if (history)
        release(history);
    free(history);
}

static void insert(struct code_history *history, struct entry entry, const char *name,
                   size_t length)
{
    size_t grid = 0;
    while ((uint64_t)entry.size >> cell_bits[grid])
        grid++;
    uint64_t cell = entry.start >> cell_bits[grid];
    size_t known = names_count(history->names);
    entry.name = names_intern(history->names, name, length);
    history->name_bytes += entry.name >= known ? length : 0;
    entry.earlier = map_number(&history->latest[grid], cell);
    *ARRAY_PUSH(&history->entries) = entry;
    map_set_number(&history->latest[grid], cell, history->entries.count);
}

static void forget_older_half(struct code_history *history)
{
    struct code_history old = *history;
    *history = (struct code_history){ .names = names_new() };
    for (size_t i = old.entries.count / 2; i < old.entries.count; i++) {
        struct entry entry = old.entries.items[i];
        insert(history, entry, names_text(old.names, entry.name),
               names_length(old.names, entry.name));
    }
    release(&old);
}

void code_history_add(struct code_history *history, struct code_range range, const char *name,
                      size_t length)
{
    if (!range.size || range.size > UINT32_MAX || !length)
        return;
    insert(history, (struct entry){ range.start, range.time_ns, range.size, 0, 0 }, name, length);
    if (history->entries.count > MAX_RANGES || history->name_bytes > MAX_NAME_BYTES)
        forget_older_half(history);
}

struct search {
    uint64_t address, time_ns;
    uint32_t latest_before, first_after; /* index + 1 */
};

static void search_cell(const struct code_history *history, uint32_t at, struct search *search)
{
    for (; at > search->latest_before; at = history->entries.items[at - 1].earlier) {
        const struct entry *entry = &history->entries.items[at - 1];
        if (search->address - entry->start >= entry->size)
            continue;
        if (entry->time_ns <= search->time_ns)
            search->latest_before = at;
        else if (!search->first_after || at < search->first_after)
            search->first_after = at;
    }
}

const char *code_history_find(const struct code_history *history, uint64_t address,
                              uint64_t time_ns)
{
    struct search search = { .address = address, .time_ns = time_ns };
    for (size_t grid = 0; grid < COUNT_OF(cell_bits); grid++) {
        uint64_t cell = address >> cell_bits[grid];
        search_cell(history, map_number(&history->latest[grid], cell), &search);
        search_cell(history, map_number(&history->latest[grid], cell - 1), &search);
    }
    uint32_t found = search.latest_before ? search.latest_before : search.first_after;
    return found ? names_text(history->names, history->entries.items[found - 1].name) : NULL;
}
