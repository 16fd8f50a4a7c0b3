/* What a page needs to know before it asks for anything else. */
#include "serve/routes.h"

#include "base/text.h"
#include "export/output.h"

static void add_sources(struct buffer *out, const struct sources *sources)
{
    buffer_add_text(out, ",\"sources\":[");
    ARRAY_EACH (source, &sources->all) {
        json_separate(out);
        buffer_add_char(out, '{');
        json_add_text(out, "name", source->name);
        json_add_text(out, "type", source->is_archive ? "archive" : "host");
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static const char *key_needed_by(const struct profile_kind *kind)
{
    return text_equal(kind->name, "event")     ? "event"
           : text_equal(kind->name, "latency") ? "function"
                                               : "";
}

static void add_kinds(struct buffer *out)
{
    buffer_add_text(out, ",\"kinds\":[");
    for (size_t i = 0; i < profile_kind_count; i++) {
        json_separate(out);
        buffer_add_char(out, '{');
        json_add_text(out, "name", profile_kinds[i].name);
        json_add_text(out, "title", profile_kinds[i].title);
        json_add_text(out, "needs", key_needed_by(&profile_kinds[i]));
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_formats(struct buffer *out)
{
    buffer_add_text(out, ",\"formats\":[");
    for (const struct output_format *const *format = output_formats; *format; format++) {
        json_separate(out);
        buffer_add_char(out, '{');
        json_add_text(out, "name", (*format)->name);
        json_add_text(out, "extension", (*format)->extension);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

struct error *answer_about(struct call *call)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_char(&out, '{');
    json_add_text(&out, "version", FLAMEGRAPH_VERSION);
    add_sources(&out, call->sources);
    add_kinds(&out);
    add_formats(&out);
    buffer_add_char(&out, '}');
    call_answer_json(call, 200, &out);
    return NULL;
}
