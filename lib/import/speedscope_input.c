/* speedscope's file format: a table of frames, and profiles that are lists of samples or of events
 * that open and close frames. */
#include "analysis/describe.h"
#include "base/text.h"
#include "import/json_file.h"

#define DAMAGED                                                                                    \
    error_new(ERROR_MALFORMED, "the speedscope file is damaged: a frame or a weight is missing")

struct speedscope {
    struct reader *reader;
    ARRAY(name_id) frames;
    node_id root;
    double per_count; /* weight */
};

static void speedscope_release(struct speedscope *file)
{
    free(file->frames.items);
}
DEFINE_AUTO_VALUE(speedscope_release, struct speedscope)

static void read_frames(struct speedscope *file, const json_t *frames, bool is_ours)
{
    size_t i;
    json_t *frame;
    json_array_foreach (frames, i, frame)
        *ARRAY_PUSH(&file->frames) =
            json_file_frame(file->reader, json_file_text(frame, "name"),
                            is_ours ? field_of("") : json_file_text(frame, "file"),
                            json_file_index(json_object_get(frame, "line")));
}

static struct error *enter(struct speedscope *file, const json_t *frame, node_id *node,
                           size_t depth)
{
    json_int_t index = json_file_index(frame);
    if (index < 0 || (size_t)index >= file->frames.count)
        return DAMAGED;
    if (depth >= INPUT_MAX_DEPTH)
        return error_new(ERROR_LIMIT, "a stack is deeper than the limit of %d frames",
                         INPUT_MAX_DEPTH);
    *node = profile_child(file->reader->profile, *node, file->frames.items[index]);
    return NULL;
}

static struct error *count(struct speedscope *file, node_id leaf, double weight)
{
    struct profile *profile = file->reader->profile;
    if (!(weight >= 0 && weight < 1e30))
        return DAMAGED;
    if (leaf == PROFILE_ROOT)
        leaf = profile_child(profile, leaf, reader_frame(file->reader, field_of("")));
    reader_count(file->reader, leaf, weight / file->per_count);
    return take(&file->reader->source.failure);
}

static struct error *read_samples(struct speedscope *file, const json_t *profile)
{
    size_t i, depth;
    json_t *stack, *frame;
    json_array_foreach (json_object_get(profile, "samples"), i, stack) {
        node_id node = file->root;
        json_array_foreach (stack, depth, frame)
            TRY(enter(file, frame, &node, depth));
        const json_t *weight = json_array_get(json_object_get(profile, "weights"), i);
        TRY(count(file, node, json_is_number(weight) ? json_number_value(weight) : -1));
    }
    return NULL;
}

static struct error *read_events(struct speedscope *file, const json_t *profile)
{
    size_t i, depth = 0;
    json_t *event;
    node_id node = file->root;
    double since = 0;
    json_array_foreach (json_object_get(profile, "events"), i, event) {
        double at = json_number_value(json_object_get(event, "at"));
        if (depth && at != since)
            TRY(count(file, node, at - since));
        since = at;
        if (field_is(json_file_text(event, "type"), "O"))
            TRY(enter(file, json_object_get(event, "frame"), &node, depth++));
        else if (depth--)
            node = file->reader->profile->nodes.items[node].parent;
        else
            return DAMAGED;
    }
    double end = json_number_value(json_object_get(profile, "endValue"));
    return depth && end > since ? count(file, node, end - since) : NULL;
}

/* Our own files say how to turn their weights back into counts. */
static struct error *take_unit(struct speedscope *file, const json_t *whole, struct field unit)
{
    struct profile *profile = file->reader->profile;
    const json_t *ours = json_object_get(whole, "pmflamegraph");
    double per_count = json_number_value(json_object_get(ours, "weight_per_count"));
    const char *name = ours ? json_file_text(ours, "count_name").text : unit.text;
    file->per_count = per_count > 1e-30 ? per_count : 1;
    if (!*name || text_equal(name, "none") || text_equal(name, "samples"))
        return NULL;
    TRY(reader_set_measure(file->reader, name));
    string_replace(&profile->info.count_name, name);
    return NULL;
}

static struct error *read_speedscope(struct reader *reader)
{
    AUTO(json_decref) json_t *whole = NULL;
    TRY(json_file_read(reader, &whole));
    AUTO(speedscope_release) struct speedscope file = { .reader = reader };
    read_frames(&file, json_object_get(json_object_get(whole, "shared"), "frames"),
                field_starts_with(json_file_text(whole, "exporter"), "pmflamegraph@"));
    json_t *profiles = json_object_get(whole, "profiles"), *profile;
    struct field unit = json_file_text(json_array_get(profiles, 0), "unit");
    TRY(take_unit(&file, whole, unit));
    size_t i;
    json_array_foreach (profiles, i, profile) {
        struct field name = json_file_text(profile, "name"),
                     own_unit = json_file_text(profile, "unit");
        if (!field_equal(own_unit, unit)) {
            profile_notef(reader->profile,
                          "%s: counted the profiles in %s, and left out those in %s.", reader->path,
                          unit.text, own_unit.text);
            continue;
        }
        /* Most programs write a profile for each thread. */
        reader->labels.size = 0;
        reader_label(reader, LABEL_THREAD, name);
        file.root = reader->options->tid
                        ? profile_child(reader->profile, PROFILE_ROOT, reader_frame(reader, name))
                        : PROFILE_ROOT;
        TRY(field_is(json_file_text(profile, "type"), "evented") ? read_events(&file, profile)
                                                                 : read_samples(&file, profile));
    }
    return NULL;
}

static bool recognize(const struct head *head)
{
    return json_head_has(head, "https://www.speedscope.app/file-format-schema.json") ||
           (json_head_has(head, "shared") && json_head_has(head, "frames")) ||
           json_head_has(head, "startValue") || json_head_has(head, "endValue");
}

const struct input_format speedscope_input = {
    .name = "speedscope",
    .description = "a speedscope file",
    .recognize = recognize,
    .is_not_only_lines = true,
    .read = read_speedscope,
};
