/* The JSON export, which docs/exports.md describes, and speedscope's file format. */
#include "analysis/describe.h"
#include "analysis/latency_report.h"
#include "base/spell.h"
#include "base/spill.h"
#include "export/output.h"
#include "model/spelling.h"
#include "model/tree.h"

#include <inttypes.h>

/* Raised only when a field changes its meaning or goes away. */
#define JSON_VERSION "1"

static void add_text(struct buffer *out, const char *text)
{
    if (text)
        spell_json(out, text, strlen(text));
    else
        buffer_add_text(out, "null");
}

static void add_time_field(struct buffer *out, const char *key, uint64_t ns)
{
    buffer_printf(out, ",\n  \"%s\": %s", key, ns ? "\"" : "null");
    if (ns) {
        spell_time(out, ns);
        buffer_add_char(out, '"');
    }
}

static void add_info(struct buffer *out, const struct profile *profile,
                     const struct render_options *options)
{
    const struct profile_info *info = &profile->info;
    const char *texts[][2] = {
        { "job", info->job },
        { "name", info->name },
        { "title", options->title ? options->title : info->title },
        { "host", info->host },
        { "target", info->target },
        { "kind", info->kind ? info->kind->name : NULL },
        { "count_name", options->count_name ? options->count_name : describe_count(profile) },
        { "unit", describe_unit(profile) },
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_printf(out, ",\n  \"%s\": ", texts[i][0]);
        add_text(out, texts[i][1]);
    }
    buffer_add_text(out, ",\n  \"weight_per_count\": ");
    spell_number(out, info->weight_per_count);
    add_time_field(out, "start", info->start_ns);
    add_time_field(out, "end", info->end_ns);
    buffer_printf(out, info->hz ? ",\n  \"hz\": %u" : ",\n  \"hz\": null", info->hz);

    const struct quality *quality = &info->quality;
    buffer_printf(out,
                  ",\n  \"quality\": {\"samples\": %" PRIu64 ", \"lost\": %" PRIu64
                  ", \"truncated\": %" PRIu64 ", \"unnamed\": %" PRIu64 ", \"late\": %" PRIu64 "}",
                  quality->samples, quality->lost, quality->truncated, quality->unnamed,
                  quality->late);
    buffer_add_text(out, ",\n  \"latency\": ");
    latency_json(info->latency, out);
    buffer_add_text(out, ",\n  \"notes\": [");
    ARRAY_EACH (note, &profile->notes) {
        buffer_add_text(out, note == profile->notes.items ? "" : ", ");
        add_text(out, *note);
    }
    buffer_add_text(out, "],\n  \"total\": ");
    spell_number(out, profile_total_weight(profile) / info->weight_per_count);
}

/* Visits the stacks that have weight, keeping the current one as a JSON list without brackets. */
struct stacks {
    const struct profile *profile;
    const uint32_t *frame_numbers; /* if given, the list holds these less 1, in place of names */
    struct tree tree;
    node_id id;
    unsigned depth;
    size_t *list_ends; /* by depth */
    struct buffer list;
};

static struct stacks stacks_of(const struct profile *profile)
{
    return (struct stacks){
        .profile = profile,
        .tree = tree_of(profile, TREE_BY_NAME),
        .list_ends = xcalloc(profile->nodes.count, sizeof(size_t)),
    };
}

static void stacks_release(struct stacks *stacks)
{
    tree_release(&stacks->tree);
    free(stacks->list_ends);
    buffer_release(&stacks->list);
}
DEFINE_AUTO_VALUE(stacks_release, struct stacks)

/* NULL at the end, after which it starts again. */
static const struct node *stacks_next(struct stacks *stacks)
{
    const struct names *names = stacks->profile->names;
    struct buffer *list = &stacks->list;
    while ((stacks->id = tree_next(&stacks->tree, stacks->id, &stacks->depth))) {
        const struct node *node = &stacks->tree.nodes[stacks->id];
        list->size = stacks->list_ends[stacks->depth - 1];
        if (list->size)
            buffer_add_char(list, ',');
        if (stacks->frame_numbers)
            spell_u64(list, stacks->frame_numbers[node->name] - 1);
        else
            spell_json(list, names_text(names, node->name), names_length(names, node->name));
        stacks->list_ends[stacks->depth] = list->size;
        if (node->weight != 0)
            return node;
    }
    return NULL;
}

static struct error *write_json(const struct profile *profile, const struct render_options *options,
                                FILE *file)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out,
                    "{\n  \"format\": \"pmflamegraph-profile\",\n  \"version\": " JSON_VERSION);
    add_info(&out, profile, options);
    buffer_add_text(&out, ",\n  \"stacks\": [");
    AUTO(stacks_release) struct stacks stacks = stacks_of(profile);
    const char *separator = "";
    for (const struct node *node; (node = stacks_next(&stacks)); separator = ",") {
        buffer_printf(&out, "%s\n    {\"frames\": [%s], \"count\": ", separator,
                      buffer_text(&stacks.list));
        spell_number(&out, node->weight / profile->info.weight_per_count);
        buffer_add_char(&out, '}');
        spill_if_full(&out, file);
    }
    buffer_add_text(&out, "\n  ]\n}\n");
    spill(&out, file);
    return NULL;
}

const struct output_format output_json = { "json", ".json", "application/json", write_json };

static void add_speedscope_frame(struct buffer *out, const char *frame, size_t length)
{
    struct spelling parts = spelling_of(frame, length);
    buffer_add_text(out, "{\"name\":");
    spell_json(out, frame, length);
    if (parts.file) {
        buffer_add_text(out, ",\"file\":");
        spell_json(out, parts.file, parts.file_length);
        buffer_printf(out, ",\"line\":%u", parts.line);
    }
    buffer_add_char(out, '}');
}

/* Returns each name's place in the list, counted from 1. The caller frees it. */
static uint32_t *add_speedscope_frames(struct buffer *out, const struct profile *profile)
{
    uint32_t *numbers = xcalloc(names_count(profile->names), sizeof(*numbers)), count = 0;
    for (node_id id = 1; id < profile->nodes.count; id++) {
        name_id name = profile->nodes.items[id].name;
        if (numbers[name])
            continue;
        buffer_add_text(out, count ? ",\n" : "\n");
        numbers[name] = ++count;
        add_speedscope_frame(out, names_text(profile->names, name),
                             names_length(profile->names, name));
    }
    return numbers;
}

static struct error *write_speedscope(const struct profile *profile,
                                      const struct render_options *options, FILE *file)
{
    const struct profile_info *info = &profile->info;
    const char *title = options->title ? options->title : info->title ? info->title : "Flame Graph";
    AUTO(buffer_release) struct buffer out = { 0 }, weights = { 0 }, source = { 0 };
    describe_source(profile, &source);

    buffer_add_text(&out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                          "\"exporter\":\"pmflamegraph@" FLAMEGRAPH_VERSION "\",\"name\":");
    add_text(&out, title);
    buffer_add_text(&out, ",\n\"shared\":{\"frames\":[");
    AUTO(free) uint32_t *frame_numbers = add_speedscope_frames(&out, profile);
    buffer_add_text(&out, "]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":");
    add_text(&out, source.size ? buffer_text(&source) : title);
    buffer_printf(&out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":",
                  info->kind && info->kind->unit != UNIT_COUNT ? describe_unit(profile) : "none");
    spell_number(&out, profile_total_weight(profile));

    buffer_add_text(&out, ",\n\"samples\":[");
    AUTO(stacks_release) struct stacks stacks = stacks_of(profile);
    stacks.frame_numbers = frame_numbers;
    const char *separator = "";
    for (const struct node *node; (node = stacks_next(&stacks)); separator = ",") {
        buffer_printf(&out, "%s\n[%s]", separator, buffer_text(&stacks.list));
        buffer_add_text(&weights, separator);
        spell_number(&weights, node->weight);
        spill_if_full(&out, file);
    }
    buffer_printf(&out, "],\n\"weights\":[%s]}]}\n", buffer_text(&weights));
    spill(&out, file);
    return NULL;
}

const struct output_format output_speedscope = { "speedscope", ".speedscope.json",
                                                 "application/json", write_speedscope };
