#include "config/config.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "lines/ini_file.h"
#include "os/users.h"
#include "s3/key.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <strings.h>

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define PIB (MIB * GIB)

struct setting {
    const char *section, *key;
    struct error *(*parse)(const struct setting *setting, const char *value, struct config *config);
    size_t field; /* an offset; for [defaults], an enum request_key */
    uint64_t least, most;
    const char *range;                         /* those two in words */
    struct error *(*check)(const char *value); /* of a text; may be NULL */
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
    if (setting->check)
        TRY(setting->check(value));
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

static struct error *out_of_range(const struct setting *setting, const char *value)
{
    return error_new(ERROR_USAGE, "%s = %.40s is out of range: give %s", setting->key, value,
                     setting->range);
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
        return out_of_range(setting, value);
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
    uint64_t ns;
    if (!duration_parse(value, DURATION_NEEDS_UNIT, &ns) || ns < setting->least ||
        ns > setting->most)
        return out_of_range(setting, value);
    *(uint64_t *)place_of(setting, config) = ns;
    return NULL;
}

static struct error *parse_archiving(const struct setting *setting, const char *value,
                                     struct config *config)
{
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
    enum archiving *archiving = place_of(setting, config);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *archiving = i % 2 ? ARCHIVING_SHARED : ARCHIVING_NONE;
            return NULL;
        }
    }
    if (strcasecmp(value, "private") != 0)
        return error_new(ERROR_USAGE, "%s = %.40s is not known: give private, yes or no",
                         setting->key, value);
    *archiving = ARCHIVING_PRIVATE;
    return NULL;
}

static struct error *parse_grants(const struct setting *setting, const char *value,
                                  struct config *config)
{
    return grants_parse(place_of(setting, config), value, config->access.pcp_uid, config->strings);
}

static struct error *parse_deny(const struct setting *setting, const char *value,
                                struct config *config)
{
    return deny_list_parse(place_of(setting, config), value);
}

static struct error *parse_continuous(const struct setting *setting, const char *value,
                                      struct config *config)
{
    return continuous_list_add(place_of(setting, config), keep_text(config, value));
}

static struct error *parse_millionths(const struct setting *setting, const char *value,
                                      struct config *config)
{
    static const struct unit_name units[] = { { " % ", 10000 }, { 0 } };
    return parse_quantity(setting, value, units, config);
}

static struct error *parse_store_type(const struct setting *setting, const char *value,
                                      struct config *config)
{
    return store_type_find(value, place_of(setting, config));
}

static struct error *parse_group(const struct setting *setting, const char *value,
                                 struct config *config)
{
    return grant_find_group(value, place_of(setting, config));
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
#define UP_TO_A_DAY NS_PER_SECOND, NS_PER_DAY, "a time with its unit, from 1s to 1d"
#define AGE NS_PER_SECOND, 36500 * NS_PER_DAY, "a time with its unit, from 1s to 36500d"

static const struct setting settings[] = {
    { "agent", "user", parse_text, FIELD(agent.user) },
    { "agent", "capabilities", parse_text, FIELD(agent.capabilities) },
    { "defaults", "kind", parse_default, .field = KEY_KIND },
    { "defaults", "seconds", parse_default, .field = KEY_SECONDS },
    { "defaults", "hz", parse_default, .field = KEY_HZ },
    { "jobs", "running", parse_count, FIELD(jobs.running), 1, 128, "a number from 1 to 128" },
    { "jobs", "queued", parse_count, FIELD(jobs.queued), 0, 1024, "a number from 0 to 1024" },
    { "jobs", "owner_share", parse_millionths, FIELD(jobs.owner_ppm), 10000, 1000000,
      "a share from 1% to 100%" },
    { "jobs", "max_cpu", parse_millionths, FIELD(jobs.cpu_ppm), 10, 1000000,
      "a share of all CPUs, from 0.001% to 100%" },
    { "jobs", "max_memory", parse_bytes, FIELD(jobs.memory_bytes), MIB, 1024 * GIB,
      "a size from 1M to 1T" },
    { "jobs", "timeout", parse_duration, FIELD(jobs.timeout_ns), 2 * NS_PER_SECOND, NS_PER_DAY,
      "a time with its unit, from 2s to 1d" },
    { "store", "type", parse_store_type, FIELD(store.type) },
    { "store", "directory", parse_path, FIELD(store.directory) },
    { "store", "url", parse_text, FIELD(store.base_url) },
    { "store", "group", parse_group, FIELD(store.group) },
    { "store", "max_age", parse_duration, FIELD(keep.age_ns), AGE },
    { "store", "max_size", parse_bytes, FIELD(keep.bytes), KIB, PIB, "a size from 1K to 1024T" },
    { "store", "max_jobs", parse_count, FIELD(keep.jobs), 1, 10000, "a number from 1 to 10000" },
    { "s3", "bucket", parse_text, FIELD(s3.bucket), .check = s3_check_bucket },
    { "s3", "region", parse_text, FIELD(s3.region), .check = s3_check_region },
    { "s3", "endpoint", parse_text, FIELD(s3.endpoint), .check = s3_check_endpoint },
    { "s3", "addressing", parse_text, FIELD(s3.addressing), .check = s3_check_addressing },
    { "s3", "ca_file", parse_path, FIELD(s3.ca_file) },
    { "s3", "key", parse_text, FIELD(s3.key), .check = s3_key_check },
    { "s3", "credentials_file", parse_path, FIELD(s3.credentials_file) },
    { "s3", "profile", parse_text, FIELD(s3.profile) },
    { "s3", "config_file", parse_path, FIELD(s3.config_file) },
    { "s3", "role_arn", parse_text, FIELD(s3.role_arn), .check = s3_check_role },
    { "s3", "role_session_name", parse_text, FIELD(s3.role_session_name) },
    { "s3", "external_id", parse_text, FIELD(s3.external_id) },
    { "s3", "sts_endpoint", parse_text, FIELD(s3.sts_endpoint), .check = s3_check_endpoint },
    { "s3", "web_identity_token_file", parse_path, FIELD(s3.web_identity_token_file) },
    { "s3", "container_endpoint", parse_text, FIELD(s3.container_endpoint),
      .check = s3_check_container_endpoint },
    { "s3", "container_token_file", parse_path, FIELD(s3.container_token_file) },
    { "s3", "proxy", parse_text, FIELD(s3.proxy), .check = s3_check_proxy },
    { "s3", "no_proxy", parse_text, FIELD(s3.no_proxy) },
    { "s3", "proxy_login_file", parse_path, FIELD(s3.proxy_login_file) },
    { "s3", "metadata_endpoint", parse_text, FIELD(s3.metadata_endpoint),
      .check = s3_check_endpoint },
    { "s3", "presign", parse_duration, FIELD(s3.presign_ns), NS_PER_SECOND, 7 * NS_PER_DAY,
      "a time with its unit, from 1s to 7d" },
    { "s3", "timeout", parse_duration, FIELD(s3.timeout_ns), UP_TO_A_DAY },
    { "s3", "wait", parse_duration, FIELD(s3.wait_ns), UP_TO_A_DAY },
    { "s3", "max_backoff", parse_duration, FIELD(s3.max_backoff_ns), UP_TO_A_DAY },
    { "s3", "max_spool", parse_bytes, FIELD(s3.max_spool_bytes), KIB, PIB,
      "a size from 1K to 1024T" },
    { "events", "max_age", parse_duration, FIELD(events.age_ns), AGE },
    { "events", "max_size", parse_bytes, FIELD(events.bytes), 64 * KIB, 4 * GIB,
      "a size from 64K to 4G" },
    { "events", "block_age", parse_duration, FIELD(events.block_ns), NS_PER_SECOND,
      5 * NS_PER_MINUTE, "a time with its unit, from 1s to 5m" },
    { "events", "archive_age", parse_duration, FIELD(events.archive_age_ns), NS_PER_DAY,
      36500 * NS_PER_DAY, "a time with its unit, from 1d to 36500d" },
    { "continuous", "request", parse_continuous, FIELD(continuous.requests) },
    { "continuous", "max_cpu", parse_millionths, FIELD(continuous.cpu_ppm), 10, 1000000,
      "a share of all CPUs, from 0.001% to 100%" },
    { "continuous", "max_memory", parse_bytes, FIELD(continuous.memory_bytes), MIB, 1024 * GIB,
      "a size from 1M to 1T" },
    { "collector", "program", parse_path, FIELD(collector.program) },
    { "collector", "user", parse_text, FIELD(collector.user) },
    { "collector", "debug_dirs", parse_path, FIELD(collector.debug_dirs) },
    { "debuginfod", "urls", parse_text, FIELD(debuginfod.urls) },
    { "debuginfod", "cache", parse_path, FIELD(debuginfod.cache) },
    { "debuginfod", "wait", parse_duration, FIELD(debuginfod.wait_ns), NS_PER_MS, NS_PER_HOUR,
      "a time with its unit, from 1ms to 1h" },
    { "access", "profile", parse_grants, FIELD(access.profile) },
    { "access", "read", parse_grants, FIELD(access.read) },
    { "access", "deny", parse_deny, FIELD(access.deny) },
    { "access", "pmlogger", parse_archiving, FIELD(access.pmlogger) },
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
        .jobs = { .running = 4,
                  .queued = 16,
                  .owner_ppm = 500000,
                  .cpu_ppm = 100000,
                  .memory_bytes = 2 * GIB,
                  .timeout_ns = NS_PER_MINUTE },
        .store.type = &directory_store,
        .s3 = { .key = S3_DEFAULT_KEY,
                .timeout_ns = 20 * NS_PER_SECOND,
                .wait_ns = NS_PER_MINUTE,
                .max_backoff_ns = NS_PER_MINUTE,
                .max_spool_bytes = GIB },
        .keep = { .age_ns = 7 * NS_PER_DAY, .bytes = GIB, .jobs = 1000 },
        .events = { .age_ns = 15 * NS_PER_MINUTE,
                    .bytes = 32 * MIB,
                    .block_ns = NS_PER_MINUTE,
                    .archive_age_ns = 14 * NS_PER_DAY },
        .continuous = { .cpu_ppm = 10000, .memory_bytes = 256 * MIB },
        .collector.user = DEFAULT_UNPRIVILEGED_USER,
        .debuginfod.wait_ns = 10 * NS_PER_SECOND,
        .access = { .pmlogger = ARCHIVING_PRIVATE, .pcp_uid = pcp ? pcp->pw_uid : (uid_t)-1 },
        .strings = names_new(),
    };
    config->state_dir = keep_path(config, places.var_dir, "flamegraph");
    config->store.directory = keep_path(config, config->state_dir, "profiles");
    config->events.archive_dir = keep_path(config, places.var_dir, CONFIG_ARCHIVE_DIR);
    config->debuginfod.cache = keep_path(config, config->state_dir, "debuginfod");
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    request_free(config->defaults);
    free(config->continuous.requests.items);
    free(config->access.profile.items);
    free(config->access.read.items);
    deny_list_release(&config->access.deny);
    names_free(config->strings);
    free(config);
}

static struct error *apply(void *config, const char *section, const char *key, const char *value)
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
    return *value ? nearest->parse(nearest, value, config) : NULL;
}

struct error *config_load(const char *path, bool required, struct config_places places,
                          struct config **out)
{
    AUTO(config_free) struct config *config = config_new(places);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0)
        TRY(ini_file_read(fd, path, PATH_MAX, apply, config));
    else if (required || errno != ENOENT)
        return error_errno("cannot open %s", path);
    struct error *err = config->store.type->is_spool
                            ? s3_settings_check(&config->s3, config->store.base_url)
                            : NULL;
    if (err)
        return error_prefix(err, "%s", path);
    *out = take(&config);
    return NULL;
}
