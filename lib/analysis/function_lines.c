#include "analysis/function_lines.h"

#include "analysis/owners.h"
#include "base/text.h"
#include "model/spelling.h"
#include "model/tree.h"

void function_list_release(struct function_list *list)
{
    ARRAY_EACH (function, &list->all)
        free(function->lines.items);
    free(list->all.items);
    *list = (struct function_list){ 0 };
}

enum likeness {
    UNLIKE,
    SAME_LAST_PART,
    SAME_NAME
};

static bool is_in_file(const struct function *function, const struct frame *wanted)
{
    const char *file = wanted->function.file;
    return !file || (function->file && (text_ends_with(function->file, file) ||
                                        text_ends_with(function->path ?: "", file)));
}

static enum likeness likeness_of(const struct frame *frame, const struct frame *wanted)
{
    const struct function *function = &frame->function;
    if (!function->name || frame->flags & FRAME_IS_COVERED)
        return UNLIKE;
    if (!wanted)
        return function->file ? SAME_NAME : UNLIKE;
    const char *name = wanted->function.name;
    if (!text_ends_with(function->name, name) || !is_in_file(function, wanted))
        return UNLIKE;
    size_t before = strlen(function->name) - strlen(name);
    if (!before)
        return SAME_NAME;
    return strchr(".:#/", function->name[before - 1]) ? SAME_LAST_PART : UNLIKE;
}

/* Where a frame's weight goes. Both are indexes plus 1, and 0 for a frame that is not wanted. */
struct place {
    uint32_t function, line;
};

/* By frame. Native code that was inlined is the same function as its other copies. */
static struct place *place_frames(const struct frame_table *frames, const struct frame *wanted,
                                  struct function_list *list)
{
    enum likeness best = SAME_LAST_PART;
    bool has_same_line = false;
    ARRAY_EACH (frame, &frames->all) {
        enum likeness likeness = likeness_of(frame, wanted);
        best = likeness > best ? likeness : best;
        has_same_line |=
            likeness && wanted && wanted->line && frame->function.first_line == wanted->line;
    }
    struct place *places = xcalloc(frames->all.count + 1, sizeof(*places));
    AUTO(map_release) struct map functions = { 0 }, lines = { 0 };
    for (frame_id id = 1; id < frames->all.count; id++) {
        const struct frame *frame = frame_table_get(frames, id);
        const struct function *function = &frame->function;
        if (likeness_of(frame, wanted) != best ||
            (has_same_line && function->first_line != wanted->line))
            continue;
        uint64_t key = function_hash(&(struct function){
            function->name, function->file, function->path, .first_line = function->first_line });
        if (!map_number(&functions, key)) {
            *ARRAY_PUSH(&list->all) = (struct function_lines){ .function = *function };
            map_set_number(&functions, key, list->all.count);
        }
        places[id].function = map_number(&functions, key);
        struct function_lines *found = &list->all.items[places[id].function - 1];
        key = (uint64_t)places[id].function << 32 | frame->line;
        if (!map_number(&lines, key)) {
            *ARRAY_PUSH(&found->lines) = (struct line_weight){ .line = frame->line };
            map_set_number(&lines, key, found->lines.count);
        }
        places[id].line = map_number(&lines, key);
    }
    return places;
}

/* Finds owners in a tree that has a node for each of the recording's, and so keeps their lines. */
static struct profile *tree_of_frames(const struct recording *recording)
{
    struct profile *profile = profile_new();
    AUTO(buffer_release) struct buffer text = { 0 };
    AUTO(free) name_id *names = xcalloc(recording->frames.all.count + 1, sizeof(*names));
    for (frame_id id = 1; id < recording->frames.all.count; id++) {
        text.size = 0;
        spelling_add(&text, frame_table_get(&recording->frames, id));
        names[id] = names_intern(profile->names, buffer_text(&text), text.size);
    }
    for (node_id id = 1; id < recording->nodes.count; id++) {
        const struct node *node = &recording->nodes.items[id];
        *ARRAY_PUSH(&profile->nodes) = (struct node){ node->parent, names[node->name], 0 };
    }
    ARRAY_EACH (sample, &recording->samples)
        profile->nodes.items[sample->leaf].weight += sample->weight;
    return profile;
}

static bool is_outermost(struct map *depths, uint64_t key, uint64_t *path, unsigned depth)
{
    uint64_t earlier = map_number(depths, key);
    path[depth] = key;
    if (earlier && earlier < depth && path[earlier] == key)
        return false;
    map_set_number(depths, key, depth);
    return true;
}

static void weigh(const struct recording *recording, const struct place *places,
                  struct function_list *list)
{
    AUTO(profile_free) struct profile *profile = tree_of_frames(recording);
    profile->recording = (struct recording *)recording;
    AUTO(free) node_id *owners = owners_of(profile);
    profile->recording = NULL;
    AUTO(free) double *totals = tree_totals(profile, NULL);
    AUTO(tree_release) struct tree tree = tree_of(profile, TREE_AS_ADDED);
    AUTO(free) uint64_t *function_path = xcalloc(profile->nodes.count, sizeof(uint64_t));
    AUTO(free) uint64_t *line_path = xcalloc(profile->nodes.count, sizeof(uint64_t));
    AUTO(map_release) struct map function_depths = { 0 }, line_depths = { 0 };
    unsigned depth = 0;
    for (node_id id = PROFILE_ROOT; (id = tree_next(&tree, id, &depth));) {
        struct place own = places[recording->nodes.items[owners[id]].name];
        if (own.function) {
            struct function_lines *function = &list->all.items[own.function - 1];
            function->self += tree.nodes[id].weight;
            function->lines.items[own.line - 1].self += tree.nodes[id].weight;
        }
        struct place at = places[recording->nodes.items[id].name];
        function_path[depth] = line_path[depth] = 0;
        if (!at.function)
            continue;
        struct function_lines *function = &list->all.items[at.function - 1];
        if (is_outermost(&function_depths, at.function, function_path, depth))
            function->total += totals[id];
        if (is_outermost(&line_depths, (uint64_t)at.function << 32 | at.line, line_path, depth))
            function->lines.items[at.line - 1].total += totals[id];
    }
}

static int by_line(const void *left, const void *right)
{
    const struct line_weight *a = left, *b = right;
    return (a->line > b->line) - (a->line < b->line);
}

static int by_weight(const void *left, const void *right)
{
    const struct function_lines *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(a->function.name, b->function.name);
}

/* A filter leaves frames behind that no sample has. */
static void drop_weightless(struct function_list *list)
{
    size_t kept = 0;
    ARRAY_EACH (function, &list->all) {
        size_t lines = 0;
        ARRAY_EACH (line, &function->lines)
            if (line->total > 0)
                function->lines.items[lines++] = *line;
        function->lines.count = lines;
        if (!lines) {
            free(function->lines.items);
            continue;
        }
        qsort(function->lines.items, lines, sizeof(struct line_weight), by_line);
        list->all.items[kept++] = *function;
    }
    list->all.count = kept;
}

struct function_list function_lines_find(const struct recording *recording, const char *name)
{
    struct function_list list = { 0 };
    AUTO(free) char *text = xstrdup(name ?: "");
    struct frame wanted = spelling_parse(text);
    AUTO(free)
    struct place *places = place_frames(&recording->frames, name ? &wanted : NULL, &list);
    if (!list.all.count)
        return list;
    weigh(recording, places, &list);
    drop_weightless(&list);
    qsort(list.all.items, list.all.count, sizeof(struct function_lines), by_weight);
    return list;
}
