/* The records that Go's runtime keeps of its allocations. */
#include "fuzz/harness/scene.h"

#include "base/map.h"
#include "memory/go_records.h"

static bool check_buckets(struct go_records *records)
{
    bool has_allocated = false;
    AUTO(map_release) struct map seen = { 0 };
    ARRAY_EACH (bucket, &records->buckets) {
        HOLDS(!map_number(&seen, bucket->address));
        map_set_number(&seen, bucket->address, true);
        HOLDS(bucket->first_pc + bucket->depth <= records->pcs.count);
        HOLDS(go_records_times(records, bucket) >= 1);
        HOLDS(go_bucket_held(bucket) <= bucket->now.published);
        has_allocated |= go_bucket_take_allocated(bucket) > 0;
        HOLDS(!go_bucket_take_allocated(bucket));
    }
    return has_allocated;
}

static void read_records(struct naming *naming, struct walk *walk, struct scene_result *result)
{
    result->reached = false;
    ARRAY_EACH (each, &walk->process->attachments) {
        const struct runtime_target *runtime = &(*each)->target;
        struct go_target target = { runtime->image, runtime->bias, runtime->memory };
        struct go_records records = { 0 };
        remote_forget(target.memory, (*each)->memory_fd);
        result->reached |= go_records_read(&records, target) && check_buckets(&records);
        go_records_start(&records);
        if (go_records_read(&records, target))
            check_buckets(&records);
        go_records_release(&records);
    }
}

static const struct scene_reader records_reader = { .read = read_records };

SCENE_TARGET(go_records, records_reader)
