#include "model/latency.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define VERSION_WORD "1 "
#define SUBJECT_KEY " of="

enum {
    STEPS = 1 << LATENCY_STEP_BITS
};

static const struct number {
    const char *key;
    size_t offset;
} numbers[] = {
    { "sum", offsetof(struct latency, sum_ns) },
    { "min", offsetof(struct latency, min_ns) },
    { "max", offsetof(struct latency, max_ns) },
    { "cost", offsetof(struct latency, cost_ns) },
    { "noise", offsetof(struct latency, noise_ns) },
    { "overhead", offsetof(struct latency, overhead_ns) },
    { "unpaired", offsetof(struct latency, unpaired) },
};

static uint64_t *number_of(const struct latency *latency, size_t index)
{
    return (uint64_t *)((char *)latency + numbers[index].offset);
}

static size_t bucket_of(uint64_t ns)
{
    if (ns < STEPS)
        return ns;
    size_t shift = 63 - __builtin_clzll(ns) - LATENCY_STEP_BITS;
    return MIN(shift * STEPS + (ns >> shift), LATENCY_BUCKETS - 1);
}

uint64_t latency_bucket_ns(size_t bucket)
{
    return bucket < STEPS ? bucket : (uint64_t)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

void latency_add(struct latency *latency, uint64_t ns, uint64_t calls)
{
    if (!calls)
        return;
    latency->min_ns = latency->count ? MIN(latency->min_ns, ns) : ns;
    latency->max_ns = MAX(latency->max_ns, ns);
    latency->count += calls;
    latency->sum_ns += ns * calls;
    latency->buckets[bucket_of(ns)] += calls;
}

uint64_t latency_percentile_ns(const struct latency *latency, double percent)
{
    double rank = fmax(1, (double)latency->count * percent / 100), below = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        below += (double)latency->buckets[i];
        uint64_t middle = (latency_bucket_ns(i) + latency_bucket_ns(i + 1)) / 2;
        if (below >= rank)
            return MIN(MAX(middle, latency->min_ns), latency->max_ns);
    }
    return latency->max_ns;
}

static uint64_t less(uint64_t number, uint64_t taken)
{
    return number - MIN(number, taken);
}

void latency_subtract(struct latency *latency, const struct latency *earlier)
{
    uint64_t from_ns = 0, to_ns = 0;
    latency->count = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        latency->buckets[i] = less(latency->buckets[i], earlier->buckets[i]);
        from_ns = latency->count ? from_ns : latency_bucket_ns(i);
        to_ns = latency->buckets[i] ? latency_bucket_ns(i + 1) - 1 : to_ns;
        latency->count += latency->buckets[i];
    }
    latency->max_ns = MIN(latency->max_ns, to_ns);
    latency->min_ns = MIN(MAX(latency->min_ns, from_ns), latency->max_ns);
    latency->sum_ns = less(latency->sum_ns, earlier->sum_ns);
    latency->unpaired = less(latency->unpaired, earlier->unpaired);
}

char *latency_format(const struct latency *latency)
{
    struct buffer text = { 0 };
    buffer_add_text(&text, VERSION_WORD);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_printf(&text, "%s=%" PRIu64 " ", numbers[i].key, *number_of(latency, i));
    buffer_add_text(&text, "buckets=");
    for (size_t i = 0, written = 0; i < LATENCY_BUCKETS; i++)
        if (latency->buckets[i])
            buffer_printf(&text, "%s%" PRIu64 ":%" PRIu64, written++ ? "," : "",
                          latency_bucket_ns(i), latency->buckets[i]);
    buffer_printf(&text, SUBJECT_KEY "%s", latency->subject);
    return buffer_take_text(&text);
}

static bool parse_buckets(char *list, struct latency *out)
{
    for (char *rest = *list ? list : NULL, *pair; (pair = strsep(&rest, ","));) {
        uint64_t from_ns, count;
        if (!text_to_u64(strsep(&pair, ":"), &from_ns) || !pair || !text_to_u64(pair, &count) ||
            __builtin_add_overflow(out->count, count, &out->count))
            return false;
        out->buckets[bucket_of(from_ns)] += count;
    }
    return true;
}

static bool parse_word(char *word, struct latency *out)
{
    const char *key = strsep(&word, "=");
    for (size_t i = 0; word && i < COUNT_OF(numbers); i++)
        if (text_equal(key, numbers[i].key))
            return text_to_u64(word, number_of(out, i));
    return word && (!text_equal(key, "buckets") || parse_buckets(word, out));
}

bool latency_parse(const char *text, struct latency *out)
{
    memset(out, 0, sizeof(*out));
    const char *subject =
        text && text_starts_with(text, VERSION_WORD) ? strstr(text, SUBJECT_KEY) : NULL;
    if (!subject)
        return false;
    AUTO(free) char *words = xstrndup(text, subject - text);
    char *rest = words;
    strsep(&rest, " ");
    bool sound = true;
    while (sound && rest)
        sound = parse_word(strsep(&rest, " "), out);
    if (!sound || out->min_ns > out->max_ns) {
        memset(out, 0, sizeof(*out));
        return false;
    }
    snprintf(out->subject, sizeof(out->subject), "%s", subject + strlen(SUBJECT_KEY));
    return true;
}

void latency_merge(char **sum, const char *added)
{
    struct latency all, more;
    if (!latency_parse(added, &more))
        return;
    if (latency_parse(*sum, &all) && !text_equal(all.subject, more.subject))
        strcpy(more.subject, "several functions");
    memcpy(all.subject, more.subject, sizeof(all.subject));
    if (more.count)
        all.min_ns = all.count ? MIN(all.min_ns, more.min_ns) : more.min_ns;
    all.max_ns = MAX(all.max_ns, more.max_ns);
    all.cost_ns = MAX(all.cost_ns, more.cost_ns);
    all.noise_ns = MAX(all.noise_ns, more.noise_ns);
    all.overhead_ns = MAX(all.overhead_ns, more.overhead_ns);
    all.sum_ns += more.sum_ns;
    all.unpaired += more.unpaired;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        all.buckets[i] += more.buckets[i];
    free(*sum);
    *sum = latency_format(&all);
}
