#include "render/graph.h"

#include "analysis/describe.h"
#include "analysis/waiting.h"
#include "base/clock.h"
#include "model/spelling.h"
#include "render/palette_map.h"

const struct family graph_more = { 0xfbd9d2, 0xf2584a, "more" };
const struct family graph_less = { 0xd5e3fa, 0x5b8ff0, "less" };
const struct family graph_same = { 0xebe9e6, 0xebe9e6, "unchanged" };
const struct family graph_noise = { 0xc9c9c9, 0xc9c9c9, "within sampling noise" };

static const char *default_title(const struct profile_info *info,
                                 const struct render_options *options)
{
    if (info->title)
        return info->title;
    if (options->chart)
        return "Flame Chart";
    if (options->difference)
        return "Differential Flame Graph";
    if (info->kind)
        return info->kind->title;
    return options->inverted ? "Icicle Graph" : "Flame Graph";
}

static void fill_defaults(struct render_options *options, const struct profile *profile)
{
#define DEFAULT(member, value) options->member = options->member ? options->member : (value)
    DEFAULT(title, default_title(&profile->info, options));
    DEFAULT(count_name, describe_count(profile));
    DEFAULT(name_type, "Function:");
    DEFAULT(font_size, 12);
    DEFAULT(font_width, 0.59);
    DEFAULT(frame_height, 16);
    DEFAULT(factor, 1);
}

/* A palette that the user named brings its background, as in flamegraph.pl. */
static struct error *choose_palette(struct graph *graph, const struct palette **palette)
{
    const struct profile_info *info = &graph->profile->info;
    const char *background = graph->options.background;
    if (graph->options.palette) {
        TRY(palette_find(graph->options.palette, palette));
        background = background ? background : (*palette)->background;
    } else {
        /* A stored profile may name a palette of a later release: the default will do. */
        const char *name = info->colors ? info->colors : info->kind ? info->kind->palette : "";
        error_free(palette_find(name, palette));
        if (!info->colors && *palette == palettes && palette_suits_java(graph->profile->names))
            TRY(palette_find("java", palette));
    }
    graph->has_background = background;
    return background ? palette_background(background, &graph->background) : NULL;
}

static struct error *choose_colors(struct graph *graph)
{
    const struct palette *palette;
    TRY(choose_palette(graph, &palette));
    const struct render_options *options = &graph->options;
    const struct names *names = graph->profile->names;
    graph->colors = xcalloc(names_count(names), sizeof(color));
    if (options->difference)
        return NULL;

    AUTO(free) bool *used = xcalloc(names_count(names), sizeof(bool));
    ARRAY_EACH (node, &graph->profile->nodes)
        used[node->name] = true;
    AUTO(free)
    bool *waiting = palette_goes_by_waiting(palette) ? waiting_names(graph->profile) : NULL;
    bool seen[COUNT_OF(palette->families)] = { waiting != NULL, waiting != NULL };
    enum shading shading = options->hash ? SHADING_BY_START : SHADING_BY_NAME;
    uint64_t seed = options->random ? clock_wall_ns() : 0;
    for (name_id id = 0; id < names_count(names); id++) {
        if (!used[id])
            continue;
        const char *frame = names_text(names, id);
        const struct family *family = palette_family(palette, frame, names_length(names, id));
        if (family && waiting && waiting[id])
            family++;
        graph->colors[id] = palette_shade(family, frame, names_length(names, id), shading, seed);
        if (family && id)
            seen[family - palette->families] = true;
    }
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        if (seen[i])
            *ARRAY_PUSH(&graph->legend) = palette->families[i];
    /* Text without marks may be of any language. */
    if (graph->legend.count == 1 && palette == palettes && seen[0])
        graph->legend.items[0].meaning = PALETTE_NO_MEANING;
    if (!options->palette_path)
        return NULL;
    if (graph->legend.count == 1)
        graph->legend.items[0].meaning = "functions new to palette.map";
    return palette_map_merge(options->palette_path, names, used, graph->colors);
}

static bool is_empty(const struct profile *profile, const struct render_difference *difference)
{
    for (node_id id = 0; id < profile->nodes.count; id++)
        if (profile->nodes.items[id].weight != 0 || (difference && difference->before[id] != 0))
            return false;
    return true;
}

struct error *graph_init(struct graph *graph, const struct profile *profile,
                         const struct render_options *options)
{
    *graph = (struct graph){ .profile = profile, .options = *options };
    fill_defaults(&graph->options, profile);
    graph->count_per_weight = graph->options.factor / profile->info.weight_per_count;
    graph->least_whole = options->total * profile->info.weight_per_count;

    struct buffer words = { 0 };
    describe_source(profile, &words);
    graph->source = buffer_take_text(&words);
    describe_quality(profile, &words);
    graph->quality = buffer_take_text(&words);
    /* A difference has two, and one alone would mislead. */
    graph->latency = latency_report_of(options->difference ? NULL : profile->info.latency);
    if (is_empty(profile, options->difference))
        graph->emptiness = "This profile has no stacks.";
    else if (options->chart && (options->difference || !profile->steps.count))
        return error_new(ERROR_USAGE, "a flame chart needs one count for each stack, in order of "
                                      "time, which this profile does not have");

    if (options->encoding)
        TRY(charset_open(&graph->charset, options->encoding));
    if (options->attributes_path)
        TRY(attributes_load(&graph->attributes, options->attributes_path));
    return choose_colors(graph);
}

void graph_release(struct graph *graph)
{
    free(graph->source);
    free(graph->quality);
    latency_report_release(&graph->latency);
    free(graph->colors);
    free(graph->legend.items);
    charset_release(&graph->charset);
    attributes_release(&graph->attributes);
}

const char *graph_label(struct graph *graph, name_id name, size_t *length)
{
    const char *frame = names_text(graph->profile->names, name);
    *length = names_length(graph->profile->names, name);
    *length = spelling_of(frame, *length).unmarked_length;
    return charset_decode(&graph->charset, frame, length);
}

bool graph_is_dark(const struct graph *graph)
{
    color top = graph->background.top;
    return graph->has_background &&
           (top >> 16) * 0.3 + (top >> 8 & 0xff) * 0.59 + (top & 0xff) * 0.11 < 128;
}
