#include "top/recent_samples.h"

#include "collector/assembly.h"

#include <sys/param.h>

void recent_samples_release(struct recent_samples *recent)
{
    ARRAY_EACH (second, &recent->seconds)
        assembly_free(second->assembly);
    free(recent->seconds.items);
}

static void forget_old(struct recent_samples *recent, uint64_t now_ns)
{
    size_t kept = 0;
    ARRAY_EACH (second, &recent->seconds)
        if (second->arrived_ns + recent->span_ns > now_ns + NS_PER_SECOND / 2)
            recent->seconds.items[kept++] = *second;
        else
            assembly_free(second->assembly);
    recent->seconds.count = kept;
}

void recent_samples_add(struct recent_samples *recent, const struct block *block, const char *job,
                        const char *host)
{
    uint64_t now_ns = clock_monotonic_ns();
    size_t count = recent->seconds.count;
    if (!count || now_ns > recent->seconds.items[count - 1].arrived_ns + NS_PER_SECOND / 2) {
        forget_old(recent, now_ns);
        *ARRAY_PUSH(&recent->seconds) =
            (struct sampled_second){ now_ns, assembly_new(recent->request, recent->detail) };
    }
    assembly_add_block(recent->seconds.items[recent->seconds.count - 1].assembly, block, job, host,
                       &(struct quality){ 0 });
}

struct profile *recent_samples_profile(struct recent_samples *recent)
{
    forget_old(recent, clock_monotonic_ns());
    AUTO(assembly_free) struct assembly *sum = assembly_new(recent->request, recent->detail);
    ARRAY_EACH (second, &recent->seconds) {
        const struct profile *part = second->assembly->profile;
        recording_add_all(sum->profile->recording, part->recording, NULL);
        sum->profile->info.quality.samples += part->info.quality.samples;
    }
    sum->profile->info.weight_per_count = MAX(recent->scale, 1);
    return assembly_take(sum);
}
