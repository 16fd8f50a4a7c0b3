/* The JSON export, which docs/formats.md describes. */
#include "analysis/describe.h"
#include "analysis/latency_report.h"
#include "base/spell.h"
#include "base/spill.h"
#include "export/json_stacks.h"
#include "export/output.h"

#include <inttypes.h>

/* Raised only when a field changes its meaning or goes away. */
#define JSON_VERSION "1"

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
        json_add_string(out, texts[i][1]);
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
        json_add_string(out, *note);
    }
    buffer_add_text(out, "],\n  \"total\": ");
    spell_number(out, profile_total_weight(profile) / info->weight_per_count);
}

static struct error *write_json(const struct profile *profile, const struct render_options *options,
                                FILE *file)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out,
                    "{\n  \"format\": \"pmflamegraph-profile\",\n  \"version\": " JSON_VERSION);
    add_info(&out, profile, options);
    buffer_add_text(&out, ",\n  \"stacks\": [");
    AUTO(json_stacks_release) struct json_stacks stacks = json_stacks_of(profile);
    const char *separator = "";
    for (const struct node *node; (node = json_stacks_next(&stacks)); separator = ",") {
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
