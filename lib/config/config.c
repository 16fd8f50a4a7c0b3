#include "config/config.h"

#include "base/clock.h"
#include "base/text.h"
#include "formats/source.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <strings.h>

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define MINUTE (60 * NS_PER_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct setting {
    const char *section, *key;
    struct error *(*parse)(const struct setting *setting, const char *value, struct config *config);
    size_t field; /* an offset; for [defaults], an enum request_key */
    uint64_t least, most;
    const char *range; /* those two in words */
};

static void *place_of(const struct setting *setting, struct config *config)
{
    return (char *)config + setting->field;
}

static const char *keep_text(struct config *config, const char *text)
{
    return names_text(config->strings, names_intern_text(config->strings, text));
}

static struct error *parse_text(const struct setting *setting, const char *value,
                                struct config *config)
{
    *(const char **)place_of(setting, config) = keep_text(config, value);
    return NULL;
}

static struct error *parse_path(const struct setting *setting, const char *value,
                                struct config *config)
{
    if (*value != '/')
        return error_new(ERROR_USAGE, "%s must be an absolute path", setting->key);
    return parse_text(setting, value, config);
}

struct unit_name {
    const char *names; /* with a blank on either side of each; "" is a bare number */
    uint64_t factor;
};

static struct error *parse_quantity(const struct setting *setting, const char *value,
                                    const struct unit_name *units, struct config *config)
{
    char *end;
    double number = strtod(value, &end);
    bool plain = end > value && end == value + strspn(value, "0123456789.");
    AUTO(free) char *unit = xasprintf(" %s ", end + strspn(end, " \t"));
    while (units->names && !strcasestr(units->names, unit))
        units++;
    number *= units->factor;
    bool fraction_of_one = units->factor == 1 && strchr(value, '.');
    if (!plain || !units->names || fraction_of_one || number < setting->least ||
        number > setting->most)
        return error_new(ERROR_USAGE, "%s = %.40s is out of range: give %s", setting->key, value,
                         setting->range);
    *(uint64_t *)place_of(setting, config) = number;
    return NULL;
}

static struct error *parse_count(const struct setting *setting, const char *value,
                                 struct config *config)
{
    static const struct unit_name units[] = { { "  ", 1 }, { 0 } };
    return parse_quantity(setting, value, units, config);
}

static struct error *parse_bytes(const struct setting *setting, const char *value,
                                 struct config *config)
{
    static const struct unit_name units[] = {
        { "  B ", 1 },         { " K KB KiB ", KIB },        { " M MB MiB ", MIB },
        { " G GB GiB ", GIB }, { " T TB TiB ", 1024 * GIB }, { 0 },
    };
    return parse_quantity(setting, value, units, config);
}

static struct error *parse_duration(const struct setting *setting, const char *value,
                                    struct config *config)
{
    /* A bare number is refused: "max_age = 30" taken for seconds would empty the store. */
    static const struct unit_name units[] = {
        { " ms ", NS_PER_MS },
        { " s sec second seconds ", NS_PER_SECOND },
        { " m min minute minutes ", MINUTE },
        { " h hour hours ", HOUR },
        { " d day days ", DAY },
        { 0 },
    };
    return parse_quantity(setting, value, units, config);
}

static struct error *parse_flag(const struct setting *setting, const char *value,
                                struct config *config)
{
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *(bool *)place_of(setting, config) = i % 2;
            return NULL;
        }
    }
    return error_new(ERROR_USAGE, "%s = %.40s is not known: give yes or no", setting->key, value);
}

static struct error *parse_grants(const struct setting *setting, const char *value,
                                  struct config *config)
{
    return grants_parse(place_of(setting, config), value, config->access.pcp_uid, config->strings);
}

static struct error *parse_store_type(const struct setting *setting, const char *value,
                                      struct config *config)
{
    return store_type_find(value, place_of(setting, config));
}

struct error *config_set_default(struct config *config, enum request_key key, const char *value)
{
    AUTO(free) char *word = xasprintf("%s=%s", request_key_name(key), value);
    config->defaults->given = 0;
    return request_add_word(config->defaults, word);
}

static struct error *parse_default(const struct setting *setting, const char *value,
                                   struct config *config)
{
    return config_set_default(config, setting->field, value);
}

#define FIELD(name) .field = offsetof(struct config, name)
#define AGE NS_PER_SECOND, 36500 * DAY, "a time with its unit, from 1s to 36500d"

static const struct setting settings[] = {
    { "defaults", "kind", parse_default, .field = KEY_KIND },
    { "defaults", "seconds", parse_default, .field = KEY_SECONDS },
    { "defaults", "hz", parse_default, .field = KEY_HZ },
    { "jobs", "running", parse_count, FIELD(jobs.running), 1, 128, "a number from 1 to 128" },
    { "jobs", "queued", parse_count, FIELD(jobs.queued), 0, 1024, "a number from 0 to 1024" },
    { "jobs", "timeout", parse_duration, FIELD(jobs.timeout_ns), 2 * NS_PER_SECOND, DAY,
      "a time with its unit, from 2s to 1d" },
    { "store", "type", parse_store_type, FIELD(store.type) },
    { "store", "directory", parse_path, FIELD(store.directory) },
    { "store", "url", parse_text, FIELD(store.base_url) },
    { "store", "max_age", parse_duration, FIELD(keep.age_ns), AGE },
    { "store", "max_size", parse_bytes, FIELD(keep.bytes), KIB, MIB *GIB,
      "a size from 1K to 1024T" },
    { "store", "max_jobs", parse_count, FIELD(keep.jobs), 1, 10000, "a number from 1 to 10000" },
    { "events", "max_age", parse_duration, FIELD(events.age_ns), AGE },
    { "events", "max_size", parse_bytes, FIELD(events.bytes), 64 * KIB, 4 * GIB,
      "a size from 64K to 4G" },
    { "collector", "program", parse_path, FIELD(collector.program) },
    { "collector", "user", parse_text, FIELD(collector.user) },
    { "collector", "debug_dirs", parse_path, FIELD(collector.debug_dirs) },
    { "debuginfod", "urls", parse_text, FIELD(debuginfod.urls) },
    { "debuginfod", "cache", parse_path, FIELD(debuginfod.cache) },
    { "debuginfod", "wait", parse_duration, FIELD(debuginfod.wait_ns), NS_PER_MS, HOUR,
      "a time with its unit, from 1ms to 1h" },
    { "access", "profile", parse_grants, FIELD(access.profile) },
    { "access", "read", parse_grants, FIELD(access.read) },
    { "access", "pmlogger", parse_flag, FIELD(access.pmlogger) },
};

static const char *keep_path(struct config *config, const char *dir, const char *name)
{
    AUTO(free) char *path = xasprintf("%s/%s", dir, name);
    return keep_text(config, path);
}

static struct config *config_new(struct config_places places)
{
    const struct passwd *pcp = getpwnam(places.pcp_user);
    struct config *config = xmalloc(sizeof(*config));
    *config = (struct config){
        .defaults = request_new(),
        .jobs = { .running = 4, .queued = 16, .timeout_ns = MINUTE },
        .store.type = &directory_store,
        .keep = { .age_ns = 7 * DAY, .bytes = GIB, .jobs = 1000 },
        .events = { .age_ns = 15 * MINUTE, .bytes = 32 * MIB },
        .collector.user = "nobody",
        .debuginfod.wait_ns = 10 * NS_PER_SECOND,
        .access = { .pmlogger = true, .pcp_uid = pcp ? pcp->pw_uid : (uid_t)-1 },
        .strings = names_new(),
    };
    config->state_dir = keep_path(config, places.var_dir, "flamegraph");
    config->store.directory = keep_path(config, config->state_dir, "profiles");
    config->debuginfod.cache = keep_path(config, config->state_dir, "debuginfod");
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    request_free(config->defaults);
    free(config->access.profile.items);
    free(config->access.read.items);
    names_free(config->strings);
    free(config);
}

static struct error *apply(struct config *config, const char *section, const char *key,
                           const char *value)
{
    const struct setting *nearest = settings;
    unsigned least_distance = UINT_MAX;
    for (const struct setting *at = settings; at < settings + COUNT_OF(settings); at++) {
        unsigned distance = 4 * text_distance(key, at->key) + text_distance(section, at->section);
        if (distance < least_distance) {
            nearest = at;
            least_distance = distance;
        }
    }
    if (least_distance)
        return error_new(ERROR_USAGE, "[%.40s] has no setting '%.40s': did you mean %s under [%s]?",
                         section, key, nearest->key, nearest->section);
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    AUTO(free) char *bare = xstrndup(value + quoted, length - 2 * quoted);
    return *bare ? nearest->parse(nearest, bare, config) : NULL;
}

struct reading {
    struct config *config;
    struct source source;
    struct error *err;
};

static size_t length_before_comment(const char *line)
{
    bool quoted = false;
    size_t at = 0;
    for (; line[at]; at++) {
        quoted ^= line[at] == '"';
        if (!quoted && strchr("#;", line[at]) && (!at || isblank((unsigned char)line[at - 1])))
            break;
    }
    return at;
}

/* Hands inih one line at a time, without the indentation that it would take for a continuation,
 * and without a # comment, which it knows only at the start of a line. */
static char *next_line(char *out, int size, void *context)
{
    struct reading *reading = context;
    struct field line;
    if (reading->err || !source_line(&reading->source, &line))
        return NULL;
    const char *text = line.text + strspn(line.text, " \t");
    size_t length = length_before_comment(text);
    if (strlen(line.text) != line.length)
        reading->err = error_new(ERROR_MALFORMED, "this is not text");
    else if (length + 2 > (size_t)size)
        reading->err =
            error_new(ERROR_LIMIT, "the line is longer than the limit of %d bytes", size - 2);
    snprintf(out, size, "%.*s\n", (int)length, text);
    return reading->err ? NULL : out;
}

static int take_setting(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    reading->err = apply(reading->config, section, key, value);
    return !reading->err;
}

static struct error *parse_file(struct config *config, const char *path, int fd)
{
    struct reading reading = { .config = config };
    source_open(&reading.source, fd);
    ini_max_line = PATH_MAX;
    uint64_t bad_line = ini_parse_stream(next_line, &reading, take_setting, &reading);
    uint64_t last_line = reading.source.line_number;
    AUTO(error_free) struct error *err = reading.err ?: take(&reading.source.failure);
    source_release(&reading.source);
    /* inih reads on after a line that it cannot parse, so that one may be the earlier. */
    if (bad_line && (!err || bad_line < last_line))
        return error_new(ERROR_MALFORMED, "%s:%" PRIu64 ": expected [section] or key = value", path,
                         bad_line);
    return err ? error_prefix(take(&err), "%s:%" PRIu64, path, last_line) : NULL;
}

struct error *config_load(const char *path, bool required, struct config_places places,
                          struct config **out)
{
    AUTO(config_free) struct config *config = config_new(places);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0)
        TRY(parse_file(config, path, fd));
    else if (required || errno != ENOENT)
        return error_errno("cannot open %s", path);
    *out = take(&config);
    return NULL;
}
