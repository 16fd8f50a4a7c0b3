#include "archive/index.h"

#include "base/clock.h"

#include <endian.h>
#include <sys/param.h>

enum {
    MAGIC_VERSION_2 = 0x50052602,
    MAGIC_VERSION_3 = 0x50052603,
};

static uint32_t read_word(struct cursor *file)
{
    return be32toh(cursor_u32(file));
}

static uint64_t read_offset(struct cursor *file, bool is_version_3)
{
    return is_version_3 ? be64toh(cursor_u64(file)) : read_word(file);
}

/* Version 3 has the seconds' two words in the order of the machine that wrote them. */
static uint64_t read_time_ns(struct cursor *file, bool is_version_3)
{
    uint64_t seconds = read_word(file);
    if (is_version_3)
        seconds |= read_word(file);
    return seconds * NS_PER_SECOND + read_word(file) * (is_version_3 ? 1 : NS_PER_US);
}

static bool follows(const struct index_entry *last, const struct index_entry *entry)
{
    return entry->time_ns >= last->time_ns &&
           (entry->volume == last->volume ? entry->offset >= last->offset
                                          : entry->volume > last->volume);
}

bool index_parse(struct cursor file, struct index *index)
{
    index->label_bytes = read_word(&file);
    uint32_t magic = read_word(&file);
    if (magic != MAGIC_VERSION_2 && magic != MAGIC_VERSION_3)
        return false;
    bool is_version_3 = magic == MAGIC_VERSION_3;
    cursor_seek(&file, index->label_bytes);
    for (struct index_entry last = { 0 }, entry;; last = entry) {
        entry.time_ns = read_time_ns(&file, is_version_3);
        entry.volume = read_word(&file);
        read_offset(&file, is_version_3); /* in the metadata */
        entry.offset = read_offset(&file, is_version_3);
        if (file.overrun)
            return index->entries.count > 0;
        if (entry.offset < index->label_bytes || entry.volume > INT32_MAX ||
            !follows(&last, &entry))
            return false;
        *ARRAY_PUSH(&index->entries) = entry;
    }
}

void index_release(struct index *index)
{
    free(index->entries.items);
    *index = (struct index){ 0 };
}

uint64_t index_longest_gap_ns(const struct index *index)
{
    const struct index_entry *entries = index->entries.items;
    uint64_t longest_ns = 0;
    for (size_t i = 1; i < index->entries.count; i++)
        longest_ns = MAX(longest_ns, entries[i].time_ns - entries[i - 1].time_ns);
    return longest_ns;
}
