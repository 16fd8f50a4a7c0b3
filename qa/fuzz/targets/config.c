/* flamegraph.conf, and the token files that it names. */
#include "fuzz/harness/fuzz.h"

#include "base/file.h"
#include "config/config.h"

#include <fcntl.h>
#include <sys/stat.h>

/* While a configuration is read, every file that it names is this one. */
static const char *stand_in;

int __real_stat(const char *path, struct stat *status);
struct error *__real_file_read(int dir, const char *path, size_t limit, struct buffer *into);

int __wrap_stat(const char *path, struct stat *status)
{
    return __real_stat(stand_in ?: path, status);
}

struct error *__wrap_file_read(int dir, const char *path, size_t limit, struct buffer *into)
{
    return __real_file_read(dir, stand_in ?: path, limit, into);
}

static void check_grants(const grant_list *grants, uid_t pcp_uid)
{
    ARRAY_EACH (grant, grants) {
        HOLDS(grant->type != GRANT_USER || grant->id != pcp_uid);
        HOLDS(grant->type != GRANT_TOKEN || (strlen(grant->secret) >= TOKEN_MIN_BYTES &&
                                             grants_find_token(grants, grant->secret)));
    }
    HOLDS(!grants_find_token(grants, ""));
}

/* The token file follows a form feed. */
static bool load(struct cursor input)
{
    const uint8_t *feed = input.size ? memchr(input.data, '\f', input.size) : NULL;
    struct cursor settings = cursor_slice(&input, feed ? feed - input.data : input.size, 1);
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(settings);
    cursor_u8(&input);
    AUTO(fuzz_file_release) struct fuzz_file token = fuzz_file_of(input);
    fchmod(token.fd, 0600);

    AUTO(config_free) struct config *config = NULL;
    stand_in = token.path;
    struct error *err =
        config_load(file.path, true, (struct config_places){ "/var", "daemon" }, &config);
    stand_in = NULL;
    if (err)
        HOLDS(text_starts_with(err->message, file.path));
    if (fuzz_refused(err))
        return false;

    HOLDS(config->jobs.running >= 1 && config->keep.jobs >= 1 && config->jobs.timeout_ns);
    HOLDS(config->defaults->hz >= 1 && config->defaults->hz <= REQUEST_MAX_HZ);
    HOLDS(config->store.type && *config->store.directory == '/');
    check_grants(&config->access.profile, config->access.pcp_uid);
    check_grants(&config->access.read, config->access.pcp_uid);
    return true;
}

static void seed(char **arguments)
{
    fuzz_seed_text("[access]\r\nprofile = user:root, group:0 token:/t # why\r\nread = everyone\r\n"
                   "pmlogger = no\r\n\f0123456789abcdefghij\n");
    fuzz_seed_text("[store]\nmax_age = 1.5 h\nmax_size = \"2 GiB\"\n[defaults]\nhz: 49 ; odd\n");
}

FUZZ_TARGET(config, load, seed)
