#include "history/job_json.h"

#include "base/spell.h"

#include <inttypes.h>

static void add_json_time(struct buffer *out, const char *key, uint64_t time_ns)
{
    buffer_printf(out, "\"%s\": %s", key, time_ns ? "\"" : "null, ");
    if (time_ns) {
        spell_time(out, time_ns);
        buffer_add_text(out, "\", ");
    }
}

void job_json(struct buffer *out, const struct listed_job *job)
{
    const char *const texts[][2] = {
        { "id", job->id },         { "name", job->name },       { "state", job->state },
        { "kind", job->kind },     { "request", job->request }, { "host", job->host },
        { "target", job->target }, { "owner", job->owner },     { "url", job->url },
        { "upload", job->upload }, { "error", job->error },     { "notes", job->notes },
    };
    buffer_add_char(out, '{');
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_printf(out, "\"%s\": ", texts[i][0]);
        spell_json(out, texts[i][1], strlen(texts[i][1]));
        buffer_add_text(out, ", ");
    }
    add_json_time(out, "start", job->started_ns);
    add_json_time(out, "end", job_is_over(job) || job_is_uploading(job) ? job->ended_ns : 0);
    add_json_time(out, "last", job->ended_ns);
    const struct quality *quality = &job->quality;
    buffer_printf(out,
                  "\"progress\": %" PRIu64 ", \"samples\": %" PRIu64 ", \"lost\": %" PRIu64
                  ", \"truncated\": %" PRIu64 ", \"unnamed\": %" PRIu64 ", \"late\": %" PRIu64 "}",
                  job->progress, quality->samples, quality->lost, quality->truncated,
                  quality->unnamed, quality->late);
}
