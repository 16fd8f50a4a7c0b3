#include "render/payload.h"

#include "analysis/idle.h"
#include "analysis/noise.h"
#include "analysis/owners.h"
#include "base/clock.h"
#include "base/spell.h"
#include "base/spill.h"
#include "base/text.h"
#include "render/groups.h"
#include "render/hot_lines.h"
#include "render/other_frames.h"

/* A node is one number, in depth-first order: a code for its name, and then these bits. */
enum {
    HAS_SIBLING = 1,
    HAS_CHILD = 2,
    HAS_WEIGHT = 4,
    FLAG_BITS = 3,

    NAME_IS_NEW = 0,      /* the next in the list of names */
    NAME_IS_AS_LAST = 1,  /* the one that last came below the parent's name */
    NAME_FIRST_INDEX = 2, /* else its index, plus this */
};

/* What the writer knows of a name. */
struct known {
    uint32_t number; /* its index in the list of names, plus 1 */
    name_id last_callee;
};

/* Of one tree. Those with other frames go on with the first one's list of names. */
struct payload {
    struct graph *graph;
    const struct shape *shape;
    const char *seam;
    struct buffer *out;
    FILE *file;
    struct known *known;  /* by name */
    size_t first_name;    /* how many are in the list before this tree's */
    ARRAY(name_id) names; /* in order of first use */
    struct buffer weights, before, noise;
};

static void payload_release(struct payload *payload)
{
    free(payload->known);
    free(payload->names.items);
}
DEFINE_AUTO_VALUE(payload_release, struct payload)

static void pass_on(struct payload *payload)
{
    spill_if_full(payload->out, payload->file);
    if (!payload->out->size)
        buffer_add_text(payload->out, payload->seam);
}

static void add_key(struct payload *payload, const char *key)
{
    buffer_printf(payload->out, ",\n\"%s\":", key);
}

static void add_decoded(struct payload *payload, const char *text, size_t length)
{
    text = charset_decode(&payload->graph->charset, text, &length);
    spell_json(payload->out, text, length);
}

static void add_text(struct payload *payload, const char *key, const char *text)
{
    add_key(payload, key);
    add_decoded(payload, text ? text : "", text ? strlen(text) : 0);
}

static void add_flag(struct payload *payload, const char *key, bool value)
{
    add_key(payload, key);
    buffer_add_text(payload->out, value ? "true" : "false");
}

static void add_number(struct payload *payload, const char *key, double value)
{
    add_key(payload, key);
    buffer_printf(payload->out, "%.17g", value);
}

/* Adds what was gathered on the side between `ends`, and releases it. */
static void add_gathered(struct payload *payload, const char *key, const char ends[2],
                         struct buffer *gathered)
{
    add_key(payload, key);
    buffer_add_char(payload->out, ends[0]);
    for (size_t at = 0, step = 4096; at < gathered->size; at += step) {
        size_t left = gathered->size - at;
        buffer_add(payload->out, gathered->data + at, left < step ? left : step);
        pass_on(payload);
    }
    buffer_add_char(payload->out, ends[1]);
    buffer_release(gathered);
}

/* Five bits to a letter, lowest first. Letters of the second half say that more follow. */
static void add_packed(struct buffer *out, uint64_t number)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *next = buffer_reserve(out, 13);
    for (; number >= 32; number >>= 5)
        *next++ = letters[32 + number % 32];
    *next++ = letters[number];
    out->size = next - out->data;
}

static void append_number(struct buffer *list, double number)
{
    if (list->size)
        buffer_add_char(list, ',');
    spell_number(list, number);
}

static bool has_weight(const struct shape *shape, node_id id)
{
    const double *before = shape->difference.before;
    return shape->tree.nodes[id].weight != 0 || (before && before[id] != 0);
}

/* Returns the node's flags. */
static unsigned gather_weights(struct payload *payload, node_id id)
{
    const struct shape *shape = payload->shape;
    const struct render_difference *difference = &shape->difference;
    bool weighs = has_weight(shape, id);
    if (weighs)
        append_number(&payload->weights, shape->tree.nodes[id].weight);
    if (weighs && difference->before)
        append_number(&payload->before, difference->before[id]);
    if (difference->total_is_noise || difference->self_is_noise)
        buffer_add_char(&payload->noise,
                        '0' + (difference->total_is_noise && difference->total_is_noise[id]) +
                            2 * (difference->self_is_noise && difference->self_is_noise[id]));
    return (weighs ? HAS_WEIGHT : 0) | (shape->tree.links[id].first_child ? HAS_CHILD : 0) |
           (shape->tree.links[id].next_sibling ? HAS_SIBLING : 0);
}

static void add_nodes(struct payload *payload)
{
    const struct tree *tree = &payload->shape->tree;
    struct known *known = payload->known;
    add_key(payload, "nodes");
    buffer_add_char(payload->out, '"');
    node_id id = PROFILE_ROOT;
    unsigned depth = 0, count = 0;
    do {
        name_id name = tree->nodes[id].name;
        name_id *last = &known[tree->nodes[tree->nodes[id].parent].name].last_callee;
        uint64_t code = !known[name].number ? NAME_IS_NEW
                        : *last == name     ? NAME_IS_AS_LAST
                                            : NAME_FIRST_INDEX + known[name].number - 1;
        if (code == NAME_IS_NEW) {
            *ARRAY_PUSH(&payload->names) = name;
            known[name].number = payload->first_name + payload->names.count;
        }
        *last = name;
        add_packed(payload->out, code << FLAG_BITS | gather_weights(payload, id));
        pass_on(payload);
        count++;
    } while ((id = tree_next(tree, id, &depth)));
    buffer_add_char(payload->out, '"');
    add_number(payload, "nodeCount", count);
    add_gathered(payload, "weights", "[]", &payload->weights);
}

/* For each node with weight, how far above it the function is that lists its weight. */
static void add_owners(struct payload *payload)
{
    const struct shape *shape = payload->shape;
    AUTO(free) node_id *owners = owners_of(shape->profile);
    struct buffer steps = { 0 };
    bool any = false;
    for (node_id id = 0; !any && id < shape->profile->nodes.count; id++)
        any = owners[id] != id && has_weight(shape, id);
    node_id id = PROFILE_ROOT;
    unsigned depth = 0;
    do {
        if (!any || !has_weight(shape, id))
            continue;
        unsigned count = 0;
        for (node_id above = id; above != owners[id]; count++)
            above = shape->tree.nodes[above].parent;
        add_packed(&steps, count);
    } while (any && (id = tree_next(&shape->tree, id, &depth)));
    add_gathered(payload, "owners", "\"\"", &steps);
}

static double *idle_shares_by_stack(const struct profile *profile)
{
    AUTO(free) bool *idle = idle_nodes(profile);
    double *shares = xcalloc(profile->nodes.count, sizeof(*shares));
    for (node_id id = 1; id < profile->nodes.count; id++)
        shares[id] = idle[id];
    return shares;
}

static double *idle_shares_beside(const struct profile *profile, const struct profile *busy)
{
    double *shares = xcalloc(profile->nodes.count, sizeof(*shares));
    AUTO(free) node_id *places = xcalloc(profile->nodes.count, sizeof(*places));
    for (node_id id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        name_id name = names_find(busy->names, names_text(profile->names, node->name),
                                  names_length(profile->names, node->name));
        if (node->parent == PROFILE_ROOT || places[node->parent])
            places[id] = profile_find_child(busy, places[node->parent], name);
        if (node->weight != 0)
            shares[id] = places[id] ? 1 - busy->nodes.items[places[id]].weight / node->weight : 1;
    }
    return shares;
}

/* For each node with weight, the share of that which --no-idle leaves out. `busy` may be NULL. */
static void add_idle(struct payload *payload, const struct profile *busy)
{
    const struct shape *shape = payload->shape;
    if (!idle_is_marked(shape->profile) || payload->graph->options.chart)
        return;
    AUTO(free)
    double *shares =
        busy ? idle_shares_beside(shape->profile, busy) : idle_shares_by_stack(shape->profile);
    struct buffer list = { 0 };
    node_id id = PROFILE_ROOT;
    unsigned depth = 0;
    do {
        if (has_weight(shape, id))
            append_number(&list, shares[id]);
    } while ((id = tree_next(&shape->tree, id, &depth)));
    add_gathered(payload, "idle", "[]", &list);
}

static void add_link(struct payload *payload, size_t index, struct buffer *links)
{
    size_t length;
    const char *label = graph_label(payload->graph, payload->names.items[index], &length);
    const struct frame_attributes *extra =
        attributes_find(&payload->graph->attributes, label, length);
    if (!extra)
        return;
    const char *title = extra->title ? extra->title : "", *href = extra->href ? extra->href : "";
    buffer_printf(links, "%s\"%zu\":{\"title\":", links->size ? "," : "",
                  payload->first_name + index);
    spell_json(links, title, strlen(title));
    buffer_add_text(links, ",\"href\":");
    spell_json(links, href, strlen(href));
    buffer_add_char(links, '}');
}

static void add_names(struct payload *payload)
{
    const struct names *names = payload->shape->profile->names;
    struct buffer colors = { 0 }, links = { 0 };
    add_key(payload, "names");
    buffer_add_char(payload->out, '[');
    for (size_t i = 0; i < payload->names.count; i++) {
        name_id name = payload->names.items[i];
        buffer_add_text(payload->out, i ? "," : "");
        add_decoded(payload, names_text(names, name), names_length(names, name));
        pass_on(payload);
        bool is_gap = name == payload->shape->gap;
        for (int shift = 20; shift >= 0; shift -= 4)
            buffer_add_char(
                &colors,
                "0123456789abcdef"[is_gap ? 0 : payload->graph->colors[name] >> shift & 15]);
        if (payload->graph->options.attributes_path && !is_gap)
            add_link(payload, i, &links);
    }
    buffer_add_char(payload->out, ']');
    add_gathered(payload, "colors", "\"\"", &colors);
    add_gathered(payload, "links", "{}", &links);
}

static void add_family(struct buffer *out, const struct family *family)
{
    buffer_printf(out, "{\"from\":\"#%06x\",\"to\":\"#%06x\",\"meaning\":\"%s\"}", family->from,
                  family->to, family->meaning);
}

static void add_difference(struct payload *payload)
{
    const struct render_difference *difference = &payload->shape->difference;
    add_key(payload, "difference");
    if (!difference->before) {
        buffer_add_text(payload->out, "null");
        return;
    }
    buffer_printf(payload->out, "{\"bySelf\":%s", difference->by_self ? "true" : "false");
    add_number(payload, "scale", difference->before_scale ?: 1);
    add_flag(payload, "negate", payload->graph->options.negate);
    add_flag(payload, "hideVanished", difference->hide_vanished);
    const struct family *families[] = { &graph_more, &graph_less, &graph_same, &graph_noise };
    const char *keys[] = { "more", "less", "same", "noisy" };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        add_key(payload, keys[i]);
        add_family(payload->out, families[i]);
    }
    add_gathered(payload, "before", "[]", &payload->before);
    add_gathered(payload, "noise", "\"\"", &payload->noise);
    buffer_add_char(payload->out, '}');
}

static void add_latency(struct payload *payload)
{
    const struct latency_report *latency = &payload->graph->latency;
    if (!latency->line_count)
        return;
    add_key(payload, "latency");
    for (size_t i = 0; i < latency->line_count; i++) {
        buffer_add_text(payload->out, i ? "," : "{\"lines\":[");
        spell_json(payload->out, latency->lines[i], strlen(latency->lines[i]));
    }
    buffer_add_text(payload->out, "],\"rows\":[");
    for (size_t i = 0; i < latency->row_count; i++) {
        buffer_add_text(payload->out, i ? ",{\"count\":" : "{\"count\":");
        spell_u64(payload->out, latency->rows[i].count);
        add_text(payload, "from", duration_spell(latency->rows[i].from_ns).text);
        add_text(payload, "to", duration_spell(latency->rows[i].to_ns).text);
        buffer_add_char(payload->out, '}');
    }
    buffer_add_text(payload->out, "]}");
}

static void add_words(struct payload *payload)
{
    const struct graph *graph = payload->graph;
    add_text(payload, "title", graph->options.title);
    add_text(payload, "subtitle", graph->options.subtitle);
    add_text(payload, "source", graph->source);
    add_text(payload, "quality", graph->quality);
    add_text(payload, "emptiness", graph->emptiness);
    add_text(payload, "countName", graph->options.count_name);
    add_text(payload, "nameType", graph->options.name_type);
    add_key(payload, "notes");
    buffer_add_char(payload->out, '[');
    ARRAY_EACH (note, &graph->profile->notes) {
        buffer_add_text(payload->out, note == graph->profile->notes.items ? "" : ",");
        add_decoded(payload, *note, strlen(*note));
    }
    buffer_add_char(payload->out, ']');
}

static void add_legend(struct payload *payload)
{
    const struct graph *graph = payload->graph;
    buffer_add_text(payload->out, ",\n\"legend\":[");
    ARRAY_EACH (family, &graph->legend) {
        buffer_add_text(payload->out, family == graph->legend.items ? "" : ",");
        add_family(payload->out, family);
    }
    buffer_add_char(payload->out, ']');
}

static void add_looks(struct payload *payload)
{
    const struct graph *graph = payload->graph;
    const struct render_options *options = &graph->options;
    add_flag(payload, "inverted", options->inverted);
    add_flag(payload, "reverse", options->reverse);
    add_flag(payload, "chart", options->chart);
    add_text(payload, "font", options->font);
    add_number(payload, "fontSize", options->font_size);
    add_number(payload, "rowHeight", options->frame_height);
    add_number(payload, "maxWidth", options->width);
    add_text(payload, "theme", !options->background ? "" : graph_is_dark(graph) ? "dark" : "light");
    add_key(payload, "background");
    if (graph->has_background)
        buffer_printf(payload->out, "\"linear-gradient(#%06x,#%06x)\"", graph->background.top,
                      graph->background.bottom);
    else
        buffer_add_text(payload->out, "\"\"");
}

/* What one sample weighs, or 0 where the weights are not those of samples in time. */
static double sample_weight(const struct graph *graph)
{
    const struct profile_kind *kind = graph->profile->info.kind;
    if (kind ? kind != profile_kinds && !text_equal(kind->name, "wall")
             : !text_equal(graph->options.count_name, "samples"))
        return 0;
    return noise_known_sample_weight(graph->profile);
}

static bool is_plain(const struct graph *graph)
{
    return !graph->options.difference && !graph->options.chart;
}

static void add_tree(struct payload *payload)
{
    add_nodes(payload);
    add_names(payload);
    add_legend(payload);
    add_owners(payload);
    struct buffer groups = { 0 };
    if (is_plain(payload->graph))
        groups_add_json(payload->graph, payload->shape, &groups);
    if (groups.size)
        add_gathered(payload, "groups", "{}", &groups);
}

static void add_other_tree(struct payload *mixed, const char *key, struct other_tree other)
{
    const struct profile *profile = other.profile;
    struct render_options options = mixed->graph->options;
    options.palette_path = NULL;
    AUTO(graph_release) struct graph graph = { 0 };
    AUTO(error_free) struct error *err = profile ? graph_init(&graph, profile, &options) : NULL;
    if (!profile || err)
        return;
    AUTO(shape_release) struct shape shape;
    shape_init(&shape, profile, &options, false);
    AUTO(payload_release)
    struct payload payload = { &graph,     &shape,      mixed->seam,
                               mixed->out, mixed->file, .first_name = mixed->names.count };
    payload.known = xcalloc(names_count(profile->names), sizeof(*payload.known));
    for (name_id name = 0; name < names_count(profile->names); name++) {
        name_id twin = names_find(mixed->shape->profile->names, names_text(profile->names, name),
                                  names_length(profile->names, name));
        payload.known[name].number = twin || !name ? mixed->known[twin].number : 0;
    }
    add_key(mixed, key);
    buffer_printf(mixed->out, "{\"firstName\":%zu", payload.first_name);
    add_tree(&payload);
    add_idle(&payload, other.busy);
    buffer_add_char(mixed->out, '}');
}

static void add_details(struct payload *payload)
{
    AUTO(other_frames_release) struct other_frames other = other_frames_of(payload->graph->profile);
    add_other_tree(payload, "script", other.script);
    add_other_tree(payload, "native", other.native);
    add_flag(payload, "lacksOtherFrames", other.is_too_large);
    struct buffer lines = { 0 };
    add_flag(payload, "hasAllLines", hot_lines_add_json(payload->graph, &lines));
    add_gathered(payload, "lines", "[]", &lines);
}

void payload_write(struct graph *graph, const struct shape *shape, const char *seam,
                   struct buffer *out, FILE *file)
{
    AUTO(payload_release) struct payload payload = { graph, shape, seam, out, .file = file };
    payload.known = xcalloc(names_count(shape->profile->names), sizeof(*payload.known));
    buffer_add_text(out, "{\"version\":1");
    add_words(&payload);
    add_latency(&payload);
    add_looks(&payload);
    add_number(&payload, "countPerWeight", graph->count_per_weight);
    add_number(&payload, "leastWhole", graph->least_whole);
    add_number(&payload, "sampleWeight", sample_weight(graph));
    uint64_t from_ms = graph->profile->info.start_ns / NS_PER_MS,
             to_ms = (graph->profile->info.end_ns + NS_PER_MS - 1) / NS_PER_MS;
    add_number(&payload, "from", from_ms);
    add_number(&payload, "to", to_ms);
    add_tree(&payload);
    add_idle(&payload, NULL);
    add_difference(&payload);
    if (is_plain(graph))
        add_details(&payload);
    buffer_add_char(out, '}');
}
