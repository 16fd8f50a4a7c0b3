#include "support/profiles.h"

#include "base/text.h"

#include <expat.h>
#include <jansson.h>
#include <math.h>

bool weights_agree(double a, double b)
{
    return fabs(a - b) <= 1e-9 * fmax(a, b);
}

const char *profile_flaw(const struct profile *profile)
{
    for (node_id id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        if (node->parent >= id || node->name >= names_count(profile->names))
            return "a node refers to what is not there";
        if (profile_find_child(profile, node->parent, node->name) != id)
            return "two nodes stand for one stack";
        if (!isfinite(node->weight) || node->weight < 0)
            return "a weight is negative or not finite";
        const char *name = names_text(profile->names, node->name);
        if (strcspn(name, ";\n") != names_length(profile->names, node->name))
            return "a frame holds a separator, a line break or a NUL";
    }
    if (!isfinite(profile->info.weight_per_count) || profile->info.weight_per_count <= 0)
        return "the weight of a count is not positive";

    double stepped = 0;
    ARRAY_EACH (step, &profile->steps) {
        if (step->leaf >= profile->nodes.count)
            return "a step refers to no node";
        stepped += step->weight;
    }
    if (profile->steps.count && !weights_agree(stepped, profile_total_weight(profile)))
        return "the steps do not add up to the profile";
    return NULL;
}

const char *xml_flaw(const struct buffer *text)
{
    XML_Parser parser = XML_ParserCreateNS(NULL, ' ');
    bool parsed = XML_Parse(parser, text->data, text->size, true) == XML_STATUS_OK;
    const char *flaw = parsed ? NULL : XML_ErrorString(XML_GetErrorCode(parser));
    XML_ParserFree(parser);
    return flaw;
}

static const char *json_flaw(const struct buffer *text)
{
    static json_error_t problem;
    json_t *parsed =
        json_loadb(text->data, text->size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    json_decref(parsed);
    return parsed ? NULL : problem.text;
}

struct error *profile_written(const struct output_format *format, const struct profile *profile,
                              const struct render_options *options, struct buffer *out)
{
    AUTO(free) char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    struct error *err = output_write(format, profile, options, file);
    fclose(file);
    buffer_add(out, bytes, size);
    return err;
}

const char *outputs_flaw(const struct profile *profile)
{
    const char *flaw = profile_flaw(profile);
    for (const struct output_format *const *format = output_formats; !flaw && *format; format++) {
        AUTO(buffer_release) struct buffer text = { 0 };
        AUTO(error_free) struct error *err = profile_written(*format, profile, NULL, &text);
        /* A profile may be too heavy for a format, but never fail in another way. */
        if (err)
            flaw = err->kind == ERROR_LIMIT ? NULL : (*format)->name;
        else if (*format == &output_svg)
            flaw = xml_flaw(&text);
        else if (text_ends_with((*format)->extension, ".json"))
            flaw = json_flaw(&text);
    }
    return flaw;
}
