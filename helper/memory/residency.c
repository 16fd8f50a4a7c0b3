#include "memory/residency.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* From the kernel's Documentation/admin-guide/mm/pagemap.rst. */
#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61) /* or of shared memory */
#define PAGE_EXCLUSIVE (1ULL << 56)

/* A sanitizer's shadow memory is terabytes of nothing. */
#define LARGEST_SCANNED_BYTES (256ULL << 30)

enum {
    MOST_MAPS_BYTES = 64 << 20,
    STATUS_BYTES = 16 << 10,
};

static uint64_t kilobytes_in(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
}

bool residency_size(const struct residency *residency, struct resident_size *out)
{
    char status[STATUS_BYTES];
    ssize_t length = pread(residency->status, status, sizeof(status) - 1, 0);
    status[MAX(length, 0)] = '\0';
    if (!strstr(status, "\nRssAnon:"))
        return false;
    *out = (struct resident_size){
        kilobytes_in(status, "\nRssAnon:") + kilobytes_in(status, "\nVmSwap:"),
        kilobytes_in(status, "\nRssFile:") + kilobytes_in(status, "\nRssShmem:"), ""
    };
    sscanf(status, "Name:%*1[\t]%15[^\n]", out->comm);
    return true;
}

static bool is_held(uint64_t entry)
{
    return entry & (PAGE_PRESENT | PAGE_SWAPPED) && !(entry & PAGE_OF_FILE);
}

static bool read_entries(const struct residency *residency, uint64_t page_number, uint64_t *entries,
                         size_t count)
{
    memset(entries, 0, count * sizeof(*entries));
    return pread(residency->pagemap, entries, count * sizeof(*entries),
                 (off_t)(page_number * sizeof(*entries))) > 0;
}

static void scan_range(struct residency *residency, uint64_t start, uint64_t end)
{
    uint64_t entries[EXTENT_PAGES], page_bytes = getpagesize();
    for (uint64_t first = start / page_bytes & ~63ULL; first < end / page_bytes;
         first += EXTENT_PAGES) {
        if (!read_entries(residency, first, entries, EXTENT_PAGES))
            return;
        for (size_t run = 0; run < EXTENT_PAGES; run += 64) {
            uint64_t bits = 0;
            for (size_t i = 0; i < 64; i++)
                bits |= (uint64_t)is_held(entries[run + i]) << i;
            if (bits)
                map_set_number(&residency->at_start, (first + run) / 64, bits);
        }
    }
}

void residency_start(struct residency *residency, int maps)
{
    AUTO(close) int fd = maps;
    AUTO(buffer_release) struct buffer text = { 0 };
    for (ssize_t got;
         text.size < MOST_MAPS_BYTES && (got = read(fd, buffer_reserve(&text, 65536), 65536)) > 0;)
        text.size += got;
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        uint64_t start, end;
        char access[5];
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s", &start, &end, access) == 3 &&
            access[1] == 'w' && access[3] == 'p' && end - start <= LARGEST_SCANNED_BYTES)
            scan_range(residency, start, end);
    }
}

bool residency_read_extent(void *context, uint64_t address, struct extent *out)
{
    const struct residency *residency = context;
    uint64_t entries[EXTENT_PAGES], first = address / getpagesize();
    /* Nothing is read beyond the addresses that a process can have, or once it has ended. */
    if (!read_entries(residency, first, entries, EXTENT_PAGES) &&
        !read_entries(residency, 0, entries, 1))
        return false;
    *out = (struct extent){ 0 };
    for (size_t i = 0; i < EXTENT_PAGES; i++) {
        out->held[i / 64] |= (uint64_t)is_held(entries[i]) << i % 64;
        out->own[i / 64] |= (uint64_t)((entries[i] & (PAGE_EXCLUSIVE | PAGE_SWAPPED)) != 0)
                            << i % 64;
    }
    for (size_t run = 0; run < COUNT_OF(out->held); run++)
        out->held[run] &= ~map_number(&residency->at_start, first / 64 + run);
    return true;
}

bool residency_is_held(const struct residency *residency, uint64_t address)
{
    uint64_t entry;
    read_entries(residency, address / getpagesize(), &entry, 1);
    return (entry & (PAGE_PRESENT | PAGE_OF_FILE)) == PAGE_PRESENT;
}

bool residency_may_be_new(const struct residency *residency, uint64_t address)
{
    uint64_t entry, number = address / getpagesize();
    read_entries(residency, number, &entry, 1);
    return !(entry & PAGE_OF_FILE) &&
           !(map_number(&residency->at_start, number / 64) >> number % 64 & 1);
}

void residency_release(struct residency *residency)
{
    if (residency->pagemap >= 0)
        close(residency->pagemap);
    if (residency->status >= 0)
        close(residency->status);
    map_release(&residency->at_start);
}
