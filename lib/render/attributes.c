#include "render/attributes.h"

#include "base/spell.h"
#include "base/text.h"
#include "lines/source.h"

#include <ctype.h>

static struct error *add_xml(struct frame_attributes *frame, const char *key, const char *value)
{
    static const char name_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    const char *local = text_starts_with(key, "xlink:") ? key + strlen("xlink:") : key;
    if (!isalpha((unsigned char)*local) || local[strspn(local, name_characters)] ||
        text_starts_with(key, "xmlns"))
        return error_new(ERROR_MALFORMED, "'%s' is not the name of an SVG attribute", key);
    AUTO(free) char *start = xasprintf(" %s=\"", key);
    if (strstr(buffer_text(&frame->xml), start))
        return error_new(ERROR_MALFORMED, "%s is given twice for one function", key);
    buffer_add_text(&frame->xml, start);
    spell_xml(&frame->xml, value, strlen(value));
    buffer_add_char(&frame->xml, '"');
    return NULL;
}

/* Such text is XML already, so its `&amp;` and their like stand for one character. */
static void decode_entities(char *text)
{
    static const char *const entities[] = { "&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;" };
    char *out = text;
    while (*text) {
        size_t i = 0;
        while (i < COUNT_OF(entities) && !text_starts_with(text, entities[i] + 1))
            i++;
        *out++ = i < COUNT_OF(entities) ? entities[i][0] : *text;
        text += i < COUNT_OF(entities) ? strlen(entities[i] + 1) : 1;
    }
    *out = '\0';
}

/* `text` is a list of name="value". It is taken apart, so that the SVG stays well-formed. */
static struct error *add_extra(struct frame_attributes *frame, char *text)
{
    while (*(text += strspn(text, " "))) {
        char *equals = strchr(text, '=');
        char *end = equals && (equals[1] == '"' || equals[1] == '\'')
                        ? strchr(equals + 2, equals[1])
                        : NULL;
        if (!end)
            return error_new(ERROR_MALFORMED, "'%.60s' is not name=\"value\"", text);
        *equals = *end = '\0';
        decode_entities(equals + 2);
        TRY(add_xml(frame, text, equals + 2));
        text = end + 1;
    }
    return NULL;
}

static struct error *add_field(struct frame_attributes *frame, char *field)
{
    char *value = field, *key = strsep(&value, "=");
    if (!value)
        return error_new(ERROR_MALFORMED, "'%.60s' is not key=value", key);
    if (text_equal(key, "g_extra") || text_equal(key, "a_extra"))
        return add_extra(frame, value);
    if (text_equal(key, "title")) {
        string_replace(&frame->title, value);
        return NULL;
    }
    if (text_equal(key, "href")) {
        string_replace(&frame->href, value);
        return add_xml(frame, "xlink:href", value);
    }
    if (text_equal(key, "id") || text_equal(key, "class") || text_equal(key, "target"))
        return add_xml(frame, key, value);
    return error_new(ERROR_MALFORMED,
                     "unknown key '%.60s': use title, href, target, id, class, g_extra or a_extra",
                     key);
}

static struct frame_attributes *entry_for(struct attributes *attributes, const char *function,
                                          size_t length)
{
    name_id id = names_intern(attributes->functions, function, length);
    while (attributes->of_function.count <= id)
        *ARRAY_PUSH(&attributes->of_function) = (struct frame_attributes){ 0 };
    return &attributes->of_function.items[id];
}

static void frame_release(struct frame_attributes *frame)
{
    free(take(&frame->title));
    free(take(&frame->href));
    buffer_release(&frame->xml);
}

static struct error *add_line(void *attributes, struct field line)
{
    AUTO(free) char *copy = xstrdup(line.text);
    char *rest = copy, *function = strsep(&rest, "\t");
    if (!rest)
        return error_new(ERROR_MALFORMED, "expected a function, a tab and key=value");
    struct frame_attributes *frame = entry_for(attributes, function, strlen(function));
    frame_release(frame);
    for (char *field; (field = strsep(&rest, "\t"));)
        if (*field)
            TRY(add_field(frame, field));
    if (frame->href && !strstr(buffer_text(&frame->xml), " target=\""))
        return add_xml(frame, "target", "_top");
    return NULL;
}

struct error *attributes_load(struct attributes *attributes, const char *path)
{
    attributes->functions = names_new();
    return source_each_line(path, add_line, attributes);
}

void attributes_release(struct attributes *attributes)
{
    ARRAY_EACH (frame, &attributes->of_function)
        frame_release(frame);
    free(attributes->of_function.items);
    names_free(attributes->functions);
}

const struct frame_attributes *attributes_find(struct attributes *attributes, const char *function,
                                               size_t length)
{
    if (!attributes->functions)
        return NULL;
    const struct frame_attributes *frame = entry_for(attributes, function, length);
    return frame->title || frame->xml.size ? frame : NULL;
}
