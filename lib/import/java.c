#include "import/java.h"

name_id java_frame(struct reader *reader, struct field text)
{
    const char *parenthesis = memchr(text.text, '(', text.length);
    struct field method = field_between(text.text, parenthesis ? parenthesis : field_end(text));
    bool with_place = reader->options->source_lines && parenthesis && field_ends_with(text, ")");
    if (!reader->options->shorten_packages && !with_place)
        return reader_frame(reader, method);

    AUTO(buffer_release) struct buffer name = { 0 };
    /* All parts but the last two, which are the class and the method, are of the package. */
    while (reader->options->shorten_packages) {
        const char *dot = memchr(method.text, '.', method.length);
        if (!dot || !memchr(dot + 1, '.', field_end(method) - dot - 1))
            break;
        buffer_printf(&name, "%.*s.", dot > method.text, method.text);
        method = field_between(dot + 1, field_end(method));
    }
    buffer_add(&name, method.text, method.length);
    if (with_place) {
        /* Since Java 9, a module and a slash come first. */
        struct field place = field_base_name(field_between(parenthesis + 1, field_end(text) - 1));
        buffer_printf(&name, ":%.*s", (int)place.length, place.text);
    }
    return reader_frame(reader, field_of(buffer_text(&name)));
}
