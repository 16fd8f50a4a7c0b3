#include "memory/go_records.h"
#include "arch/registers.h"
#include "base/map.h"
#include "unwind/code/flow.h"

#include <gelf.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    DEFAULT_RATE = 512 << 10,
    MEMORY_BUCKET = 1,
    MOST_DEPTH = 1040,
    MOST_WORDS = 1 << 24, /* of all buckets */
    MOST_SEARCHED_BYTES = 64 << 20,
    CYCLES = 4, /* the published one, and three to come */
    /* A cycle counts objects allocated and freed, and in most versions their bytes too. */
    WIDE_WORDS = 4,
    NARROW_WORDS = 2,
};

/* The stack follows, and then the cycles. */
struct bucket_head {
    uint64_t next_in_table, next, type, hash, object_bytes, depth;
};

static bool read_head(struct go_target target, uint64_t address, struct bucket_head *head)
{
    return address % 8 == 0 && address > REMOTE_PAGE_BYTES &&
           remote_read(target.memory, address, head, sizeof(*head)) &&
           head->type == MEMORY_BUCKET && head->object_bytes && head->depth <= MOST_DEPTH;
}

static bool is_bucket(struct go_target target, uint64_t address)
{
    struct bucket_head head, next;
    struct go_function function;
    return read_head(target, address, &head) && head.depth && head.hash &&
           image_go_function(target.image,
                             remote_u64(target.memory, address + sizeof(head)) - 1 - target.bias,
                             &function) &&
           (!head.next || read_head(target, head.next, &next));
}

static bool writable_segment(struct image *image, size_t *index, GElf_Phdr *out)
{
    while (gelf_getphdr(image_elf(image), (int)(*index)++, out))
        if (out->p_type == PT_LOAD && out->p_flags & PF_W)
            return true;
    return false;
}

/* Without symbols, it is the variable that starts as zero and points to a bucket. */
static uint64_t find_head(struct go_target target)
{
    uint64_t address;
    if (image_find_symbol(target.image, "runtime.mbuckets", &address, NULL))
        return address + target.bias;
    GElf_Phdr segment;
    for (size_t index = 0; writable_segment(target.image, &index, &segment);) {
        uint64_t start = roundup(segment.p_vaddr + segment.p_filesz, 8) + target.bias;
        uint64_t end = segment.p_vaddr + segment.p_memsz + target.bias;
        size_t size = end > start ? MIN(end - start, MOST_SEARCHED_BYTES) : 0;
        AUTO(free) uint64_t *words = xmalloc(size + 1);
        size = remote_read_some(target.memory, start, words, size);
        /* The runtime's own variables are among the last. */
        for (size_t i = size / 8; i--;)
            if (words[i] >> 32 && !(words[i] >> 48) && is_bucket(target, words[i]))
                return start + i * 8;
    }
    return 0;
}

/* arm64 names a variable with ADRP, and then a 64-bit LDR or an ADD. */
static uint64_t arm64_variable_at(struct image *image, uint64_t at)
{
    struct cursor code = image_bytes_at(image, at);
    uint32_t first = cursor_u32(&code), second = cursor_u32(&code);
    bool loads = (second & 0xffc00000) == 0xf9400000, adds = (second & 0xffc00000) == 0x91000000;
    if ((first & 0x9f000000) != 0x90000000 || !(loads || adds))
        return 0;
    int64_t pages = (int32_t)(first << 8) >> 13;
    uint64_t page = (at >> 12) + (uint64_t)pages * 4 + (first >> 29 & 3);
    return (page << 12) + ((uint64_t)(second >> 10 & 0xfff) << (loads ? 3 : 0));
}

/* The first variable that the function names, or the first that has the default rate. */
static uint64_t variable_in(struct go_target target, const char *function, bool takes_first)
{
    uint64_t at, end;
    struct flow flow;
    if (!image_go_bounds(target.image, function, &at, &end))
        return 0;
    for (; at < end && flow_at(target.image, at, &flow); at += flow.bytes) {
        uint64_t variable = HAS_LINK_REGISTER ? arm64_variable_at(target.image, at) : flow.data;
        if (variable &&
            (takes_first || remote_u64(target.memory, variable + target.bias) == DEFAULT_RATE))
            return variable;
    }
    return 0;
}

/* runtime.MemProfileRate, which is 0 in a program that never asks for the records. nextSample()
 * begins by testing it, but may be inlined. */
static uint64_t find_rate(struct go_target target)
{
    uint64_t address;
    if (!image_find_symbol(target.image, "runtime.MemProfileRate", &address, NULL))
        address = variable_in(target, "runtime.nextSample", true)
                      ?: variable_in(target, "runtime.profilealloc", false);
    return address ? address + target.bias : 0;
}

static bool add_new_buckets(struct go_records *records, struct go_target target)
{
    uint64_t newest;
    if (!remote_read(target.memory, records->head_address, &newest, sizeof(newest)))
        return false;
    struct bucket_head head;
    /* Should the list be a loop, a bucket still counts once. */
    AUTO(map_release) struct map seen = { 0 };
    for (uint64_t at = newest;
         at != records->newest && !map_number(&seen, at) &&
         records->pcs.count + records->buckets.count * (sizeof(struct go_bucket) / 8) <
             MOST_WORDS &&
         read_head(target, at, &head);
         at = head.next) {
        map_set_number(&seen, at, true);
        *ARRAY_PUSH(&records->buckets) =
            (struct go_bucket){ at, head.object_bytes, records->pcs.count, .depth = head.depth };
        for (uint64_t i = 0; i < head.depth; i++)
            *ARRAY_PUSH(&records->pcs) = remote_u64(target.memory, at + sizeof(head) + i * 8);
    }
    records->newest = newest;
    return true;
}

static void learn_layout(struct go_records *records, const struct go_bucket *bucket,
                         const uint64_t *words)
{
    bool fits = true, has_any = false;
    for (const uint64_t *cycle = words; cycle < words + (size_t)CYCLES * WIDE_WORDS;
         cycle += WIDE_WORDS) {
        fits &= cycle[2] == cycle[0] * bucket->object_bytes &&
                cycle[3] == cycle[1] * bucket->object_bytes;
        has_any |= cycle[0] > 0;
    }
    if (fits && has_any)
        records->cycle_words = WIDE_WORDS;
}

static bool read_counts(struct go_records *records, struct go_target target,
                        const struct go_bucket *bucket, struct go_counts *out)
{
    uint64_t words[CYCLES * WIDE_WORDS] = { 0 };
    uint64_t address = bucket->address + sizeof(struct bucket_head) + bucket->depth * 8;
    if (remote_read_some(target.memory, address, words, sizeof(words)) < sizeof(words) / 2)
        return false;
    if (!records->cycle_words)
        learn_layout(records, bucket, words);
    *out = (struct go_counts){ 0, words[0], words[1] };
    for (size_t cycle = 0; cycle < CYCLES; cycle++)
        out->allocated += words[cycle * (records->cycle_words ?: NARROW_WORDS)];
    return true;
}

bool go_records_read(struct go_records *records, struct go_target target)
{
    remote_forget(target.memory, target.memory->fd);
    uint64_t rate = 0;
    records->rate_address = records->rate_address ?: find_rate(target);
    if (records->rate_address &&
        !remote_read(target.memory, records->rate_address, &rate, sizeof(rate)))
        return false;
    records->rate = rate;
    if (rate && !records->head_address)
        records->head_address = find_head(target);
    if (!records->head_address)
        return true;
    if (!add_new_buckets(records, target))
        return false;
    AUTO(free) struct go_counts *counts = xcalloc(records->buckets.count + 1, sizeof(*counts));
    bool has_published = false;
    for (size_t i = 0; i < records->buckets.count; i++) {
        if (!read_counts(records, target, &records->buckets.items[i], &counts[i]))
            return false;
        has_published |= counts[i].published != records->buckets.items[i].now.published;
    }
    for (size_t i = 0; i < records->buckets.count; i++) {
        struct go_bucket *bucket = &records->buckets.items[i];
        if (has_published)
            bucket->last_published = counts[i].published - bucket->now.published;
        bucket->now = counts[i];
    }
    records->has_collected |= has_published;
    return true;
}

void go_records_start(struct go_records *records)
{
    ARRAY_EACH (bucket, &records->buckets) {
        bucket->at_start = bucket->now;
        bucket->taken = bucket->now.allocated;
    }
    records->has_collected = false;
}

/* The distances between samples are exponential, so a large object is sampled nearly always. */
double go_records_times(const struct go_records *records, const struct go_bucket *bucket)
{
    return records->rate > 1 ? -1 / expm1(-(double)bucket->object_bytes / (double)records->rate)
                             : 1;
}

static uint64_t excess(uint64_t of, uint64_t over)
{
    return of - MIN(of, over);
}

uint64_t go_bucket_take_allocated(struct go_bucket *bucket)
{
    uint64_t count = excess(bucket->now.allocated, bucket->taken);
    bucket->taken += count;
    return count;
}

uint64_t go_bucket_held(const struct go_bucket *bucket)
{
    const struct go_counts *before = &bucket->at_start, *now = &bucket->now;
    uint64_t freed = excess(now->freed, before->freed);
    uint64_t held = MIN(excess(excess(now->published, before->published), freed),
                        excess(now->published, before->allocated));
    /* A collection spares whatever is allocated while it runs, temporary or not. */
    return freed > held && held <= bucket->last_published ? 0 : held;
}

void go_records_release(struct go_records *records)
{
    free(records->buckets.items);
    free(records->pcs.items);
}
