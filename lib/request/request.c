#include "request/request.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "render/palette.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>

enum {
    PID_LIMIT = 4 * 1024 * 1024, /* the kernel's PID_MAX_LIMIT */
    MAX_VALUE_BYTES = 4096,
    MAX_PERIOD = 2000000000,
};

#define BLANKS " \t\n\v\f\r"

struct key;

struct value_type {
    struct error *(*parse)(const struct key *key, const char *value, struct request *request);
    void (*format)(const struct key *key, const struct request *request, struct buffer *out);
};

struct key {
    const char *name;
    const struct value_type *type;
    size_t field;
    const char *const *choices; /* in the order of their enum */
    size_t max_bytes;
    const char *const *kinds; /* that take it, unless all do */
};

static void *field_of(const struct key *key, const struct request *request)
{
    return (char *)request + key->field;
}

static struct error *parse_id(const struct key *key, const char *value, pid_t *id)
{
    uint64_t number;
    if (!text_to_u64(value, &number) || number < 1 || number > PID_LIMIT)
        return error_new(ERROR_USAGE, "%s=%.40s is out of range: give a number from 1 to %d",
                         key->name, value, PID_LIMIT);
    *id = number;
    return NULL;
}

static struct error *parse_pids(const struct key *key, const char *value, struct request *request)
{
    AUTO(free) char *list = xstrdup(value);
    for (char *rest = list, *word; (word = strsep(&rest, "," BLANKS));) {
        if (rest)
            rest += strspn(rest, BLANKS);
        pid_t pid = 0;
        TRY(parse_id(key, word, &pid));
        bool repeated = false;
        ARRAY_EACH (known, &request->pids)
            repeated |= *known == pid;
        if (!repeated && request->pids.count == REQUEST_MAX_PIDS)
            return error_new(ERROR_LIMIT, "pid= lists more than %d processes: use cgroup= or comm=",
                             REQUEST_MAX_PIDS);
        if (!repeated)
            *ARRAY_PUSH(&request->pids) = pid;
    }
    return NULL;
}

static void format_pids(const struct key *key, const struct request *request, struct buffer *out)
{
    (void)key;
    ARRAY_EACH (pid, &request->pids)
        buffer_printf(out, "%s%d", pid == request->pids.items ? "" : ",", *pid);
}

static struct error *parse_tid(const struct key *key, const char *value, struct request *request)
{
    return parse_id(key, value, &request->tid);
}

static void format_number(const struct key *key, const struct request *request, struct buffer *out)
{
    buffer_printf(out, "%u", *(unsigned *)field_of(key, request));
}

static struct error *parse_hz(const struct key *key, const char *value, struct request *request)
{
    uint64_t hz;
    if (!text_to_u64(value, &hz) || hz < 1 || hz > REQUEST_MAX_HZ)
        return error_new(ERROR_USAGE, "%s=%.40s is out of range: give a whole number from 1 to %d",
                         key->name, value, REQUEST_MAX_HZ);
    request->hz = hz;
    return NULL;
}

static void format_hz(const struct key *key, const struct request *request, struct buffer *out)
{
    (void)key;
    buffer_printf(out, "%u", request_hz(request));
}

static struct error *parse_period(const struct key *key, const char *value, struct request *request)
{
    if (!text_to_u64(value, &request->period) || !request->period || request->period > MAX_PERIOD)
        return error_new(ERROR_USAGE, "%s=%.40s is out of range: give a whole number from 1 to %d",
                         key->name, value, MAX_PERIOD);
    return NULL;
}

static void format_period(const struct key *key, const struct request *request, struct buffer *out)
{
    (void)key;
    buffer_printf(out, "%" PRIu64, request->period);
}

static struct error *parse_length(const struct key *key, const char *value, struct request *request)
{
    uint64_t *ns = field_of(key, request);
    if (duration_parse(value, DURATION_NEEDS_UNIT, ns) &&
        *ns <= REQUEST_MAX_SECONDS * NS_PER_SECOND)
        return NULL;
    return error_new(
        ERROR_USAGE,
        "%s=%.40s is not a length of time up to a week: write, say, 500us, 10ms or 1.5s", key->name,
        value);
}

static void format_length(const struct key *key, const struct request *request, struct buffer *out)
{
    duration_spell_exact(out, *(uint64_t *)field_of(key, request));
}

static struct error *parse_seconds(const struct key *key, const char *value,
                                   struct request *request)
{
    uint64_t ns;
    if (!duration_parse(value, NS_PER_SECOND, &ns) || ns > REQUEST_MAX_SECONDS * NS_PER_SECOND ||
        (ns < NS_PER_MS && strpbrk(value, "123456789")))
        return error_new(ERROR_USAGE,
                         "%s=%.40s is out of range: give a number from 0.001 to %d, or 0 to run "
                         "until stopped",
                         key->name, value, REQUEST_MAX_SECONDS);
    *(double *)field_of(key, request) = (double)ns / NS_PER_SECOND;
    return NULL;
}

static struct error *parse_last(const struct key *key, const char *value, struct request *request)
{
    AUTO(error_free) struct error *err = parse_seconds(key, value, request);
    if (err || request->last < 1)
        return error_new(ERROR_USAGE,
                         "%s=%.40s is out of range: give a number of seconds from 1 to %d",
                         key->name, value, REQUEST_MAX_SECONDS);
    return NULL;
}

static void format_seconds(const struct key *key, const struct request *request, struct buffer *out)
{
    buffer_printf(out, "%.12g", *(double *)field_of(key, request));
}

static struct error *parse_overhead(const struct key *key, const char *value,
                                    struct request *request)
{
    char *end;
    double percent = strtod(value, &end);
    if (end != value + strspn(value, "0123456789.") || !text_equal(end, "%") || percent < 0.1 ||
        percent > 100)
        return error_new(ERROR_USAGE, "%s=%.40s is out of range: give a share from 0.1%% to 100%%",
                         key->name, value);
    request->overhead = percent / 100;
    return NULL;
}

static void format_overhead(const struct key *key, const struct request *request,
                            struct buffer *out)
{
    (void)key;
    buffer_printf(out, "%.12g%%", request->overhead * 100);
}

static struct error *parse_kind(const struct key *key, const char *value, struct request *request)
{
    const struct profile_kind *kind = profile_kind_find(value);
    if (kind) {
        request->kind = kind;
        return NULL;
    }
    AUTO(buffer_release) struct buffer known = { 0 };
    for (size_t i = 0; i < profile_kind_count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", profile_kinds[i].name);
    return error_new(ERROR_USAGE, "%s=%.40s is not available in this version: give one of %s",
                     key->name, value, buffer_text(&known));
}

static void format_kind(const struct key *key, const struct request *request, struct buffer *out)
{
    (void)key;
    buffer_add_text(out, request->kind->name);
}

static struct error *find_choice(const struct key *key, const char *value, unsigned *choice)
{
    AUTO(buffer_release) struct buffer known = { 0 };
    for (unsigned i = 0; key->choices[i]; i++) {
        if (text_equal(key->choices[i], value)) {
            *choice = i;
            return NULL;
        }
        buffer_printf(&known, "%s%s",
                      !i                    ? ""
                      : key->choices[i + 1] ? ", "
                                            : " or ",
                      key->choices[i]);
    }
    return error_new(ERROR_USAGE, "%s=%.40s is not known: give %s", key->name, value,
                     buffer_text(&known));
}

static struct error *parse_choice(const struct key *key, const char *value, struct request *request)
{
    return find_choice(key, value, field_of(key, request));
}

static void format_choice(const struct key *key, const struct request *request, struct buffer *out)
{
    buffer_add_text(out, key->choices[*(unsigned *)field_of(key, request)]);
}

static struct error *parse_flag(const struct key *key, const char *value, struct request *request)
{
    unsigned choice = 0;
    TRY(find_choice(key, value, &choice));
    *(bool *)field_of(key, request) = choice;
    return NULL;
}

static void format_flag(const struct key *key, const struct request *request, struct buffer *out)
{
    buffer_add_text(out, key->choices[*(bool *)field_of(key, request)]);
}

static struct error *parse_scope(const struct key *key, const char *value, struct request *request)
{
    (void)request;
    unsigned only_choice;
    return find_choice(key, value, &only_choice);
}

static void format_scope(const struct key *key, const struct request *request, struct buffer *out)
{
    (void)request;
    buffer_add_text(out, key->choices[0]);
}

static struct error *parse_text(const struct key *key, const char *value, struct request *request)
{
    size_t limit = key->max_bytes ? key->max_bytes : MAX_VALUE_BYTES;
    if (strlen(value) > limit)
        return error_new(ERROR_LIMIT, "%s= is longer than the limit of %zu bytes", key->name,
                         limit);
    const struct palette *palette;
    if (key->field == offsetof(struct request, colors))
        TRY(palette_find(value, &palette));
    string_replace(field_of(key, request), value);
    return NULL;
}

static void format_text(const struct key *key, const struct request *request, struct buffer *out)
{
    const char *text = *(char **)field_of(key, request);
    if (!strpbrk(text, BLANKS "'\"")) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add_char(out, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    }
    buffer_add_char(out, '"');
}

static const struct value_type pids_type = { parse_pids, format_pids },
                               tid_type = { parse_tid, format_number },
                               hz_type = { parse_hz, format_hz },
                               period_type = { parse_period, format_period },
                               length_type = { parse_length, format_length },
                               seconds_type = { parse_seconds, format_seconds },
                               last_type = { parse_last, format_seconds },
                               overhead_type = { parse_overhead, format_overhead },
                               kind_type = { parse_kind, format_kind },
                               choice_type = { parse_choice, format_choice },
                               flag_type = { parse_flag, format_flag },
                               scope_type = { parse_scope, format_scope },
                               text_type = { parse_text, format_text };

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define FIELD(name) .field = offsetof(struct request, name)
#define FLAG(name) &flag_type, FIELD(name), .choices = NAMES("no", "yes")

static const struct key keys[KEY_COUNT] = {
    [KEY_PID] = { "pid", &pids_type, FIELD(pids) },
    [KEY_TID] = { "tid", &tid_type, FIELD(tid) },
    [KEY_COMM] = { "comm", &text_type, FIELD(comm), .max_bytes = NAME_MAX },
    [KEY_CGROUP] = { "cgroup", &text_type, FIELD(cgroup) },
    [KEY_UNIT] = { "unit", &text_type, FIELD(unit), .max_bytes = NAME_MAX },
    [KEY_CONTAINER] = { "container", &text_type, FIELD(container), .max_bytes = NAME_MAX },
    [KEY_POD] = { "pod", &text_type, FIELD(pod), .max_bytes = 63 + 1 + 253 },
    [KEY_NAMESPACE] = { "namespace", &text_type, FIELD(namespace), .max_bytes = 63 },
    [KEY_SCOPE] = { "scope", &scope_type, .choices = NAMES("host") },
    [KEY_CHILDREN] = { "children", FLAG(children) },
    [KEY_FROM] = { "from", &text_type, FIELD(from), .max_bytes = 128 },
    [KEY_LAST] = { "last", &last_type, FIELD(last) },
    [KEY_KIND] = { "kind", &kind_type, FIELD(kind) },
    [KEY_EVENT] = { "event", &text_type, FIELD(event), .max_bytes = 128, .kinds = NAMES("event") },
    [KEY_FUNCTION] = { "function", &text_type, FIELD(function), .max_bytes = 1024,
                       .kinds = NAMES("latency") },
    [KEY_IO] = { "io", &choice_type, FIELD(io), NAMES("both", "read", "write"),
                 .kinds = NAMES("vfs", "vfs-latency", "disk") },
    [KEY_PERIOD] = { "period", &period_type, FIELD(period),
                     .kinds = NAMES("csw", "pagefault", "event", "vfs", "vfs-latency", "latency",
                                    "disk") },
    [KEY_MINWAIT] = { "minwait", &length_type, FIELD(min_wait_ns),
                      .kinds = NAMES("offcpu", "offwake") },
    [KEY_WAKERS] = { "wakers", FLAG(wakers), .kinds = NAMES("lock") },
    [KEY_EVERY] = { "every", &length_type, FIELD(every_ns), .kinds = NAMES("dump") },
    [KEY_TASKS] = { "tasks", FLAG(tasks), .kinds = NAMES("wall", "dump") },
    [KEY_SECONDS] = { "seconds", &seconds_type, FIELD(seconds) },
    [KEY_HZ] = { "hz", &hz_type, FIELD(hz) },
    [KEY_OVERHEAD] = { "overhead", &overhead_type, FIELD(overhead) },
    [KEY_PROBES] = { "probes", FLAG(probes), .kinds = NAMES("alloc", "heap") },
    [KEY_STACKS] = { "stacks", &choice_type, FIELD(stacks), NAMES("both", "user", "kernel") },
    [KEY_FRAMES] = { "frames", &choice_type, FIELD(frames), NAMES("mixed", "native", "script") },
    [KEY_THREADS] = { "threads", FLAG(threads) },
    [KEY_INLINES] = { "inlines", FLAG(inlines) },
    [KEY_LINES] = { "lines", FLAG(lines) },
    [KEY_ATTACH] = { "attach", &choice_type, FIELD(attach), NAMES("auto", "task", "cpu", "host") },
    [KEY_DRYRUN] = { "dryrun", FLAG(dry_run) },
    [KEY_NAME] = { "name", &text_type, FIELD(name), .max_bytes = 128 },
    [KEY_TITLE] = { "title", &text_type, FIELD(title), .max_bytes = 512 },
    [KEY_COLORS] = { "colors", &text_type, FIELD(colors), .max_bytes = 32 },
    [KEY_TOKEN] = { "token", &text_type, FIELD(token), .max_bytes = 512 },
};

const char *request_key_name(enum request_key key)
{
    return keys[key].name;
}

const char *const *request_key_kinds(enum request_key key)
{
    return keys[key].kinds;
}

struct request *request_new(void)
{
    struct request *request = xcalloc(1, sizeof(*request));
    request->kind = &profile_kinds[0];
    request->probes = true;
    request->seconds = REQUEST_DEFAULT_SECONDS;
    request->hz = REQUEST_DEFAULT_HZ;
    request->overhead = REQUEST_DEFAULT_OVERHEAD_PERCENT / 100.0;
    request->children = request->inlines = request->tasks = request->wakers = true;
    return request;
}

void request_free(struct request *request)
{
    if (!request)
        return;
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++)
        if (key->type == &text_type)
            free(*(char **)field_of(key, request));
    free(request->pids.items);
    free(request);
}

static struct error *unknown_key(const char *name)
{
    /* What people bring from other profilers is seldom near in spelling. */
    static const char *const synonyms[][2] = {
        { "duration", "seconds" }, { "time", "seconds" }, { "frequency", "hz" }, { "freq", "hz" },
        { "rate", "hz" },          { "process", "pid" },  { "service", "unit" }, { "type", "kind" },
    };
    const char *nearest = keys[0].name;
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++)
        if (text_distance(name, key->name) < text_distance(name, nearest))
            nearest = key->name;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (text_equal(name, synonyms[i][0]))
            nearest = synonyms[i][1];
    /* A token pasted without its key may end in "=": quote too little to give one away. */
    return error_new(ERROR_USAGE, "unknown key '%.12s%s': did you mean '%s'?", name,
                     strlen(name) > 12 ? "..." : "", nearest);
}

struct error *request_add_word(struct request *request, const char *word)
{
    const char *equals = strchr(word, '=');
    uint64_t number;
    bool may_be_pid = !equals && text_to_u64(word, &number) && number <= PID_LIMIT;
    if (may_be_pid && request->listing_pids)
        return parse_pids(&keys[KEY_PID], word, request);
    if (may_be_pid)
        return error_new(ERROR_USAGE, "'%s' is not key=value: did you mean pid=%s?", word, word);
    if (!equals)
        return error_new(ERROR_USAGE, "a word of the request is not key=value: write, say, "
                                      "pid=1234 seconds=30, and quote values that hold blanks");
    AUTO(free) char *name = xstrndup(word, equals - word);
    for (enum request_key id = 0; id < KEY_COUNT; id++) {
        if (!text_equal(keys[id].name, name))
            continue;
        if (request_has(request, id))
            return error_new(ERROR_USAGE, "%s= is given twice: %s", name,
                             id == KEY_PID ? "list processes as pid=1,2" : "keep one");
        if (!equals[1])
            return error_new(ERROR_USAGE, "%s= has no value: give one, or leave it out", name);
        TRY(keys[id].type->parse(&keys[id], equals + 1, request));
        request->given |= 1ULL << id;
        request->listing_pids = id == KEY_PID;
        return NULL;
    }
    return unknown_key(name);
}

struct error *request_next_word(const char **text, struct buffer *word)
{
    while (isspace((unsigned char)**text))
        (*text)++;
    const char *at = *text;
    char quote = '\0';
    for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
        /* A quote opens only where a word or value does, so that title=don't needs none. */
        bool may_open = at == *text || at[-1] == '=';
        if (quote == '"' && *at == '\\' && at[1])
            buffer_add_char(word, *++at);
        else if (*at == quote)
            quote = '\0';
        else if (!quote && may_open && (*at == '"' || *at == '\''))
            quote = *at;
        else
            buffer_add_char(word, *at);
    }
    *text = at;
    return quote ? error_new(ERROR_USAGE, "the request lacks a closing %c", quote) : NULL;
}

struct error *request_parse(struct request *request, const char *text)
{
    if (strnlen(text, REQUEST_MAX_BYTES + 1) > REQUEST_MAX_BYTES)
        return error_new(ERROR_LIMIT, "the request is longer than the limit of %d bytes",
                         REQUEST_MAX_BYTES);
    for (;;) {
        if (!text[strspn(text, BLANKS)])
            return NULL;
        AUTO(buffer_release) struct buffer word = { 0 };
        TRY(request_next_word(&text, &word));
        TRY(request_add_word(request, buffer_text(&word)));
    }
}

void request_format(const struct request *request, bool with_defaults, struct buffer *out)
{
    uint64_t wanted = request->given & ~(1ULL << KEY_TOKEN);
    if (with_defaults)
        wanted |= 1 << KEY_KIND | 1 << KEY_SECONDS | 1 << KEY_HZ;
    const char *separator = "";
    for (enum request_key id = 0; id < KEY_COUNT; id++) {
        if (!(wanted >> id & 1))
            continue;
        buffer_printf(out, "%s%s=", separator, keys[id].name);
        keys[id].type->format(&keys[id], request, out);
        separator = " ";
    }
}
