/* The .cpuprofile of `node --cpu-prof` and of Chrome: a tree of calls, and the node that each
 * sample was in. */
#include "base/clock.h"
#include "import/json_file.h"

#include <inttypes.h>
#include <math.h>

#define DAMAGED                                                                                    \
    error_new(ERROR_MALFORMED, "the .cpuprofile is damaged: its nodes do not form a tree")

struct call_tree {
    struct reader *reader;
    struct map frames, parents; /* by node; each plus 1, and the root has the frame 0 */
    uint64_t idle_samples;
};

static void call_tree_release(struct call_tree *tree)
{
    map_release(&tree->frames);
    map_release(&tree->parents);
}
DEFINE_AUTO_VALUE(call_tree_release, struct call_tree)

static name_id frame_of(struct reader *reader, const json_t *call)
{
    struct field name = json_file_text(call, "functionName"), url = json_file_text(call, "url");
    if (field_is(name, "(root)"))
        return 0;
    if (field_starts_with(url, "file://"))
        url = field_after(url, strlen("file://"));
    return json_file_frame(reader, name.length ? name : field_of("(anonymous)"), url,
                           json_file_index(json_object_get(call, "lineNumber")) + 1);
}

static void read_nodes(struct call_tree *tree, const json_t *nodes)
{
    size_t i, j;
    json_t *node, *child;
    json_array_foreach (nodes, i, node) {
        uint64_t id = json_file_index(json_object_get(node, "id")) + 1;
        map_set_number(&tree->frames, id,
                       frame_of(tree->reader, json_object_get(node, "callFrame")) + 1);
        json_array_foreach (json_object_get(node, "children"), j, child)
            map_set_number(&tree->parents, json_file_index(child) + 1, id);
        if (json_object_get(node, "parent"))
            map_set_number(&tree->parents, id,
                           json_file_index(json_object_get(node, "parent")) + 1);
    }
}

static struct error *add_samples(struct call_tree *tree, const json_t *leaf, uint64_t count,
                                 uint64_t time_ns)
{
    struct reader *reader = tree->reader;
    size_t depth = 0;
    for (uint64_t id = json_file_index(leaf) + 1; id; id = map_number(&tree->parents, id)) {
        uint64_t frame = map_number(&tree->frames, id);
        if (!frame || depth++ > tree->frames.count)
            return DAMAGED;
        if (frame > 1)
            reader_push(reader, frame - 1);
    }
    if (reader->stack.count == 1 &&
        !strcmp(names_text(reader->profile->names, *reader->stack.items), "(idle)")) {
        tree->idle_samples += count;
        reader->stack.count = 0;
    } else if (time_ns == READER_NO_TIME) {
        reader_add(reader, (double)count);
    } else {
        reader_add_sample(reader, 1, time_ns);
    }
    return take(&reader->source.failure);
}

static struct error *read_cpuprofile(struct reader *reader)
{
    AUTO(json_decref) json_t *whole = NULL;
    TRY(json_file_read(reader, &whole));
    AUTO(call_tree_release) struct call_tree tree = { .reader = reader };
    json_t *nodes = json_object_get(whole, "nodes"), *samples = json_object_get(whole, "samples"),
           *item;
    read_nodes(&tree, nodes);
    size_t i;
    double time_us = 0;
    json_array_foreach (samples, i, item) {
        time_us += json_number_value(json_array_get(json_object_get(whole, "timeDeltas"), i));
        TRY(add_samples(&tree, item, 1, (uint64_t)fmin(fmax(time_us, 0), 1e15) * NS_PER_US));
    }
    json_array_foreach (json_array_size(samples) ? NULL : nodes, i, item) {
        json_int_t hits = json_file_index(json_object_get(item, "hitCount"));
        if (hits > 0)
            TRY(add_samples(&tree, json_object_get(item, "id"), hits, READER_NO_TIME));
    }
    if (tree.idle_samples)
        profile_notef(reader->profile,
                      "%s: left out %" PRIu64 " samples in which the program was idle.",
                      reader->path, tree.idle_samples);
    return NULL;
}

static bool recognize(const struct head *head)
{
    return json_head_has(head, "callFrame") && json_head_has(head, "nodes");
}

const struct input_format cpuprofile_input = {
    .name = "cpuprofile",
    .description = "a V8 .cpuprofile",
    .recognize = recognize,
    .is_not_only_lines = true,
    .measure = MEASURE_CPU_SAMPLES,
    .read = read_cpuprofile,
};
