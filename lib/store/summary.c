#include "store/summary.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#define DROPPED_NOTES "Earlier notes that are left out: %" PRIu64 "."

struct field {
    const char *key;
    size_t offset;
};

static const struct field text_fields[] = {
    { "name", offsetof(struct summary, name) },
    { "request", offsetof(struct summary, request) },
    { "kind", offsetof(struct summary, kind) },
    { "target", offsetof(struct summary, target) },
    { "host", offsetof(struct summary, host) },
    { "owner", offsetof(struct summary, owner) },
    { "error", offsetof(struct summary, error) },
    { "notes", offsetof(struct summary, notes) },
    { "latency", offsetof(struct summary, latency) },
};

static const struct field number_fields[] = {
    { "started_ns", offsetof(struct summary, started_ns) },
    { "ended_ns", offsetof(struct summary, ended_ns) },
    { "weight_per_count", offsetof(struct summary, weight_per_count) },
    { "records", offsetof(struct summary, records) },
    { "samples", offsetof(struct summary, quality.samples) },
    { "lost", offsetof(struct summary, quality.lost) },
    { "truncated", offsetof(struct summary, quality.truncated) },
    { "unnamed", offsetof(struct summary, quality.unnamed) },
    { "late", offsetof(struct summary, quality.late) },
    { "svg_bytes", offsetof(struct summary, svg_bytes) },
};

static char **text_of(const struct summary *summary, size_t index)
{
    return (char **)((char *)summary + text_fields[index].offset);
}

static uint64_t *number_of(const struct summary *summary, size_t index)
{
    return (uint64_t *)((char *)summary + number_fields[index].offset);
}

void summary_release(struct summary *summary)
{
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        free(*text_of(summary, i));
    *summary = (struct summary){ 0 };
}

const char *job_state_name(enum job_state state)
{
    static const char *const names[] = { "queued", "running", "done", "failed" };
    return names[state];
}

void job_id_make(uint64_t time_ns, char id[JOB_ID_BYTES])
{
    time_t seconds = time_ns / NS_PER_SECOND;
    struct tm utc;
    size_t length = strftime(id, JOB_ID_BYTES, "%Y%m%d-%H%M%S", gmtime_r(&seconds, &utc));
    /* Early in boot there may be no randomness yet, and the agent does not wait. */
    uint32_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
        unique = clock_monotonic_ns();
    snprintf(id + length, JOB_ID_BYTES - length, "%03u-%08x",
             (unsigned)(time_ns / NS_PER_MS % 1000), unique);
}

uint64_t job_id_time_ns(const char *text)
{
    static const char shape[JOB_ID_BYTES] = "99999999-999999999-ffffffff";
    for (size_t i = 0; shape[i]; i++) {
        unsigned char c = text[i];
        if (!(shape[i] == '9' ? isdigit(c) : shape[i] == 'f' ? isxdigit(c) : c == '-'))
            return 0;
    }
    struct tm utc = { 0 };
    const char *milliseconds = strptime(text, "%Y%m%d-%H%M%S", &utc);
    return milliseconds ? timegm(&utc) * NS_PER_SECOND + strtoul(milliseconds, NULL, 10) * NS_PER_MS
                        : 0;
}

static void append(char **text, const char *separator, const char *more)
{
    AUTO(free) char *before = *text;
    *text = before ? xasprintf("%s%s%s", before, separator, more) : xstrdup(more);
}

void summary_fail(struct summary *summary, const char *reason)
{
    summary->state = JOB_FAILED;
    if (!summary->error || !strstr(summary->error, reason))
        append(&summary->error, "; also, ", reason);
}

static bool has_line(const char *text, const char *line)
{
    size_t length = strlen(line);
    for (const char *at = text; (at = strstr(at, line)); at++)
        if ((at == text || at[-1] == '\n') && (!at[length] || at[length] == '\n'))
            return true;
    return false;
}

/* The count is kept in the text, so that it goes wherever the notes do. */
static void drop_oldest_notes(struct summary *summary)
{
    AUTO(free) char *before = summary->notes;
    const char *rest = before;
    uint64_t dropped = 0;
    if (sscanf(rest, DROPPED_NOTES, &dropped) == 1 && strchr(rest, '\n'))
        rest = strchr(rest, '\n') + 1;
    for (; strlen(rest) > SUMMARY_MAX_NOTES_BYTES && strchr(rest, '\n'); dropped++)
        rest = strchr(rest, '\n') + 1;
    summary->notes = xasprintf(DROPPED_NOTES "\n%s", dropped, rest);
}

void summary_note(struct summary *summary, const char *note)
{
    const char *notes = summary->notes ? summary->notes : "";
    AUTO(free) char *line = xstrndup(note, SUMMARY_MAX_NOTES_BYTES / 8);
    for (char *c = line; (c = strpbrk(c, "\r\n"));)
        *c = ' ';
    if (!*line || has_line(notes, line))
        return;
    append(&summary->notes, "\n", line);
    if (strlen(summary->notes) > SUMMARY_MAX_NOTES_BYTES)
        drop_oldest_notes(summary);
}

bool summary_owner_uid(const struct summary *summary, uid_t *uid)
{
    return summary->owner && sscanf(summary->owner, OWNER_UID_PREFIX "%u", uid) == 1;
}

static json_t *json_of_text(const char *text)
{
    AUTO(free) char *valid = xstrdup(text ? text : "");
    for (size_t at = 0, size = strlen(valid); at < size;) {
        uint32_t code_point;
        size_t length = text_decode_utf8(valid + at, size - at, &code_point);
        if (length)
            at += length;
        else
            valid[at++] = '?';
    }
    return json_string(valid);
}

struct error *summary_write(const struct summary *summary, int fd)
{
    AUTO(json_decref)
    json_t *object = json_pack("{si ss ss}", "version", SUMMARY_VERSION, "id", summary->id, "state",
                               job_state_name(summary->state));
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        json_object_set_new(object, text_fields[i].key, json_of_text(*text_of(summary, i)));
    for (size_t i = 0; i < COUNT_OF(number_fields); i++)
        json_object_set_new(object, number_fields[i].key, json_integer(*number_of(summary, i)));
    if (summary->stored_bytes)
        json_object_set_new(object, "stored_bytes", json_integer(summary->stored_bytes));
    AUTO(free) char *json = json_dumps(object, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    if (!json)
        out_of_memory();
    size_t length = strlen(json);
    json[length++] = '\n';
    if (pwrite(fd, json, length, 0) != (ssize_t)length || ftruncate(fd, length) < 0)
        return error_errno("cannot write the job's metadata");
    return NULL;
}

static struct error *load_json(int fd, json_t **object)
{
    struct stat file;
    if (fstat(fd, &file) < 0 || file.st_size > SUMMARY_MAX_JSON_BYTES)
        return error_new(ERROR_LIMIT, "the job's metadata is larger than the limit of %d bytes",
                         SUMMARY_MAX_JSON_BYTES);
    AUTO(free) char *json = xmalloc(file.st_size + 1);
    ssize_t size = pread(fd, json, file.st_size, 0);
    if (size < 0)
        return error_errno("cannot read the job's metadata");
    json_error_t problem;
    /* A writer that was killed before it could shorten the file leaves a tail. */
    *object = json_loadb(json, size, JSON_DISABLE_EOF_CHECK, &problem);
    if (!*object)
        return error_new(ERROR_MALFORMED, "the job's metadata is not JSON: line %d: %s",
                         problem.line, problem.text);
    return NULL;
}

struct error *summary_read(int fd, struct summary *summary)
{
    AUTO(json_decref) json_t *object = NULL;
    TRY(load_json(fd, &object));
    const char *id = "", *state = "";
    if (json_unpack(object, "{ss ss}", "id", &id, "state", &state) < 0 || !job_id_time_ns(id))
        return error_new(ERROR_MALFORMED, "the job's metadata lacks its id or its state");

    summary_release(summary);
    memcpy(summary->id, id, JOB_ID_BYTES - 1);
    while (summary->state < JOB_FAILED && !text_equal(state, job_state_name(summary->state)))
        summary->state++;
    for (size_t i = 0; i < COUNT_OF(text_fields); i++) {
        const char *text = json_string_value(json_object_get(object, text_fields[i].key));
        string_replace(text_of(summary, i), text && *text ? text : NULL);
    }
    for (size_t i = 0; i < COUNT_OF(number_fields); i++)
        *number_of(summary, i) = json_integer_value(json_object_get(object, number_fields[i].key));
    summary->stored_bytes = json_integer_value(json_object_get(object, "stored_bytes"));
    return NULL;
}
