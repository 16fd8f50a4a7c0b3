#include "analysis/rename.h"

#include <math.h>

static double unnamed_weight(const struct recording *recording)
{
    AUTO(free) bool *unnamed = xcalloc(recording->nodes.count, sizeof(*unnamed));
    for (node_id id = 1; id < recording->nodes.count; id++)
        unnamed[id] = unnamed[recording->nodes.items[id].parent] ||
                      frame_counts_as_unnamed(recording_frame_at(recording, id));
    double weight = 0;
    ARRAY_EACH (sample, &recording->samples)
        weight += unnamed[sample->leaf] ? sample->weight : 0;
    return weight;
}

void rename_frames(struct profile *profile, const char *const *names)
{
    struct recording *recording = profile->recording;
    size_t count = recording->frames.all.count;
    AUTO(free) frame_id *named = xcalloc(count + 1, sizeof(*named));
    for (frame_id id = 1; id < count; id++) {
        struct frame frame = *frame_table_get(&recording->frames, id);
        if (!names[id])
            continue;
        frame.function.name = names[id];
        frame.flags &= ~FRAME_IS_UNNAMED;
        frame.address = 0;
        named[id] = frame_table_add(&recording->frames, &frame);
    }
    double now_named = unnamed_weight(recording);
    recording_replace_frames(recording, named);
    now_named -= unnamed_weight(recording);
    profile_show_recording(profile, NULL);

    struct quality *quality = &profile->info.quality;
    double samples =
        now_named > 0 ? round(quality->samples * now_named / profile_total_weight(profile)) : 0;
    quality->unnamed -= samples < quality->unnamed ? (uint64_t)samples : quality->unnamed;
}
