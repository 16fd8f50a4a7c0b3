#include "serve/call.h"

#include "base/clock.h"
#include "base/spell.h"
#include "base/text.h"

#include <ctype.h>

static const struct {
    const char *word;
    unsigned status;
} error_kinds[ERROR_KIND_COUNT] = {
    [ERROR_FAILED] = { "failed", 502 },       [ERROR_USAGE] = { "usage", 400 },
    [ERROR_MALFORMED] = { "malformed", 422 }, [ERROR_NOT_FOUND] = { "not-found", 404 },
    [ERROR_DENIED] = { "denied", 403 },       [ERROR_BUSY] = { "busy", 503 },
    [ERROR_LIMIT] = { "limit", 413 },         [ERROR_UNSUPPORTED] = { "unsupported", 501 },
};

void call_release(struct call *call)
{
    ARRAY_EACH (parameter, &call->parameters) {
        free(parameter->name);
        free(parameter->value);
    }
    free(call->parameters.items);
    free(call->path);
    buffer_release(&call->body);
}

const char *call_parameter(const struct call *call, const char *name)
{
    ARRAY_EACH (parameter, &call->parameters)
        if (text_equal(parameter->name, name) && *parameter->value)
            return parameter->value;
    return NULL;
}

struct error *call_require(const struct call *call, const char *name, const char **value)
{
    *value = call_parameter(call, name);
    return *value ? NULL : error_new(ERROR_USAGE, "the parameter %s is missing", name);
}

struct error *call_time(const struct call *call, const char *name, uint64_t *time_ns)
{
    const char *text = call_parameter(call, name);
    uint64_t ms;
    if (!text)
        return NULL;
    if (!text_to_u64(text, &ms) || ms > INT64_MAX / NS_PER_MS)
        return error_new(ERROR_USAGE, "%s needs whole milliseconds since 1970, not '%.40s'", name,
                         text);
    *time_ns = ms * NS_PER_MS;
    return NULL;
}

struct error *call_source(const struct call *call, const char *name, const struct source **source)
{
    *source = call->sources->all.items;
    if (call->sources->all.count == 1 && !call_parameter(call, name))
        return NULL;
    const char *wanted;
    TRY(call_require(call, name, &wanted));
    const struct source *found = sources_find(call->sources, wanted);
    if (!found)
        return error_new(ERROR_NOT_FOUND,
                         "this dashboard has no source '%.100s': start it with -h or -a for that",
                         wanted);
    *source = found;
    return NULL;
}

struct error *call_host(const struct call *call, const struct source **source)
{
    TRY(call_source(call, "source", source));
    if ((*source)->is_archive)
        return error_new(ERROR_USAGE, "%s is an archive, and this needs a host", (*source)->name);
    return NULL;
}

struct error *call_archive(const struct call *call, const struct source **source)
{
    TRY(call_source(call, "source", source));
    if (!(*source)->is_archive)
        return error_new(ERROR_USAGE, "%s is a host, and this needs an archive", (*source)->name);
    return NULL;
}

void call_begin(struct call *call, unsigned status, const char *media_type, const char *file_name)
{
    struct answer_head head = { .status = status };
    snprintf(head.media_type, sizeof(head.media_type), "%s", media_type);
    snprintf(head.file_name, sizeof(head.file_name), "%s", file_name ? file_name : "");
    /* It goes into a header, and then into a directory. */
    for (char *at = head.file_name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(".-", *at))
            *at = '_';
    fwrite(&head, sizeof(head), 1, stdout);
    fflush(stdout);
    call->has_begun = true;
}

void call_answer_json(struct call *call, unsigned status, const struct buffer *json)
{
    call_begin(call, status, MEDIA_JSON, NULL);
    fwrite(json->data, 1, json->size, stdout);
    putchar('\n');
}

void json_separate(struct buffer *out)
{
    if (out->size && !strchr("[{", out->data[out->size - 1]))
        buffer_add_char(out, ',');
}

void json_add_text(struct buffer *out, const char *key, const char *text)
{
    json_separate(out);
    buffer_printf(out, "\"%s\":", key);
    spell_json(out, text, strlen(text));
}

void json_add_error(struct buffer *out, const struct error *err)
{
    buffer_add_text(out, "{\"error\":{");
    json_add_text(out, "kind", error_kinds[err->kind].word);
    json_add_text(out, "message", err->message);
    json_add_text(out, "advice", err->advice ? err->advice : "");
    buffer_add_text(out, "}}\n");
}

unsigned json_add_connect_error(struct buffer *out, unsigned status, const struct error *err)
{
    static const struct {
        const char *code;
        unsigned status;
    } codes[ERROR_KIND_COUNT] = {
        [ERROR_FAILED] = { "internal", 500 },
        [ERROR_USAGE] = { "invalid_argument", 400 },
        [ERROR_MALFORMED] = { "data_loss", 500 },
        [ERROR_NOT_FOUND] = { "not_found", 404 },
        [ERROR_DENIED] = { "permission_denied", 403 },
        [ERROR_BUSY] = { "unavailable", 503 },
        [ERROR_LIMIT] = { "resource_exhausted", 429 },
        [ERROR_UNSUPPORTED] = { "unimplemented", 501 },
    };
    buffer_add_char(out, '{');
    json_add_text(out, "code", status == 401 ? "unauthenticated" : codes[err->kind].code);
    json_add_text(out, "message", err->message);
    buffer_add_text(out, "}\n");
    return status ?: codes[err->kind].status;
}

unsigned status_of_error(const struct error *err)
{
    return error_kinds[err->kind].status;
}
