#include "common/graph_options.h"

#include "render/attributes.h"
#include "render/charset.h"
#include "render/palette.h"

static const struct option rows[] = { GRAPH_OPTIONS_OPTIONS };

/* Flags that take a number, in the range that gives a picture. `suffix` may follow it. */
static struct error *parse_number(int option, const char *value, double least, double most,
                                  const char *suffix, double *out)
{
    char *end;
    *out = strtod(value, &end);
    if (end != value && (!*end || strcmp(end, suffix) == 0) && *out >= least && *out <= most)
        return NULL;
    const char *name = rows[option - GRAPH_OPTIONS_TITLE].name;
    if (most > 1e100)
        return error_new(ERROR_USAGE, "--%s needs a number above 0, not '%s'", name, value);
    return error_new(ERROR_USAGE, "--%s needs a number from %g to %.0f, not '%s'", name, least,
                     most, value);
}

static struct error *set_number(struct render_options *options, int option, const char *value)
{
    switch (option) {
    case GRAPH_OPTIONS_FONTSIZE:
        return parse_number(option, value, 1, 1000, "px", &options->font_size);
    case GRAPH_OPTIONS_FONTWIDTH:
        return parse_number(option, value, 0.01, 10, "", &options->font_width);
    case GRAPH_OPTIONS_WIDTH:
        return parse_number(option, value, 50, 1e6, "px", &options->width);
    case GRAPH_OPTIONS_HEIGHT:
        return parse_number(option, value, 1, 1000, "px", &options->frame_height);
    case GRAPH_OPTIONS_MINWIDTH:
        options->has_min_width = true;
        options->min_width_is_percent = strchr(value, '%');
        return parse_number(option, value, 0, options->min_width_is_percent ? 100 : 1e6,
                            options->min_width_is_percent ? "%" : "px", &options->min_width);
    case GRAPH_OPTIONS_TOTAL:
        return parse_number(option, value, 0, 1e150, "", &options->total);
    default:
        return parse_number(option, value, 1e-150, 1e150, "", &options->factor);
    }
}

static struct error *check(const struct render_options *options, int option)
{
    const struct palette *palette;
    struct background background;
    AUTO(charset_release) struct charset charset = { 0 };
    AUTO(attributes_release) struct attributes attributes = { 0 };
    switch (option) {
    case GRAPH_OPTIONS_COLORS:
        return palette_find(options->palette, &palette);
    case GRAPH_OPTIONS_BGCOLORS:
        return palette_background(options->background, &background);
    case GRAPH_OPTIONS_ENCODING:
        return charset_open(&charset, options->encoding);
    case GRAPH_OPTIONS_NAMEATTR:
        return attributes_load(&attributes, options->attributes_path);
    default:
        return NULL;
    }
}

struct error *graph_options_set(struct render_options *options, int option, const char *value)
{
#define AT(name) [GRAPH_OPTIONS_##name - GRAPH_OPTIONS_TITLE]
    const char **const texts[COUNT_OF(rows)] = {
        AT(TITLE) = &options->title,
        AT(SUBTITLE) = &options->subtitle,
        AT(NOTES) = &options->notes,
        AT(COUNTNAME) = &options->count_name,
        AT(NAMETYPE) = &options->name_type,
        AT(ENCODING) = &options->encoding,
        AT(COLORS) = &options->palette,
        AT(BGCOLORS) = &options->background,
        AT(NAMEATTR) = &options->attributes_path,
        AT(FONTTYPE) = &options->font,
    };
    bool *const flags[COUNT_OF(rows)] = {
        AT(HASH) = &options->hash,         AT(RANDOM) = &options->random,
        AT(INVERTED) = &options->inverted, AT(REVERSE) = &options->reverse,
        AT(NEGATE) = &options->negate,
    };
    size_t row = option - GRAPH_OPTIONS_TITLE;
    if (option == GRAPH_OPTIONS_CP)
        options->palette_path = "palette.map";
    else if (flags[row])
        *flags[row] = true;
    else if (texts[row])
        *texts[row] = value;
    else
        return set_number(options, option, value);
    return check(options, option);
}
