/* speedscope's file format. */
#include "analysis/describe.h"
#include "base/spill.h"
#include "export/json_stacks.h"
#include "export/output.h"
#include "model/spelling.h"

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
    json_add_string(&out, title);
    /* speedscope ignores this. It lets our own reader turn the weights back into counts. */
    buffer_add_text(&out, ",\n\"pmflamegraph\":{\"version\":1,\"count_name\":");
    json_add_string(&out, describe_count(profile));
    buffer_printf(&out, ",\"weight_per_count\":%.17g}", info->weight_per_count);
    buffer_add_text(&out, ",\n\"shared\":{\"frames\":[");
    AUTO(free) uint32_t *frame_numbers = add_speedscope_frames(&out, profile);
    buffer_add_text(&out, "]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":");
    json_add_string(&out, source.size ? buffer_text(&source) : title);
    buffer_printf(&out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":",
                  info->kind && info->kind->unit != UNIT_COUNT ? describe_unit(profile) : "none");
    spell_number(&out, profile_total_weight(profile));

    buffer_add_text(&out, ",\n\"samples\":[");
    AUTO(json_stacks_release) struct json_stacks stacks = json_stacks_of(profile);
    stacks.frame_numbers = frame_numbers;
    const char *separator = "";
    for (const struct node *node; (node = json_stacks_next(&stacks)); separator = ",") {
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
