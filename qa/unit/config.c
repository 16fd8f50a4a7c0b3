#include "config/config.h"

#include "base/clock.h"
#include "support/unit.h"

#include <sys/stat.h>

/* Here root plays the part of pcp, as the one user that every machine has. */
static const struct config_places places = { "/var/pcp", "root" };

static struct error *load(const char *text, struct config **config)
{
    AUTO(unit_file_close) struct unit_file file = unit_file_of(text, strlen(text));
    EXPECT(fchmod(file.fd, 0600) == 0);
    return config_load(file.path, true, places, config);
}

TEST(only_the_usual_file_may_be_missing)
{
    AUTO(config_free) struct config *config = NULL;
    EXPECT_ERROR(config_load("/nonexistent", true, places, &config), ERROR_NOT_FOUND,
                 "/nonexistent");
    EXPECT_OK(config_load("/nonexistent", false, places, &config));
    EXPECT_STR(config->store.directory, "/var/pcp/flamegraph/profiles");
    EXPECT_INT(config->access.profile.count + config->access.read.count, 0);
}

TEST(a_file_is_read_as_people_write_it)
{
    AUTO(config_free) struct config *config = NULL;
    EXPECT_OK(load("\xef\xbb\xbf# mine\r\n[store]\r\n  max_size = 1.5 GiB  # plenty\r\n"
                   "\tmax_age=2 days\r\n  directory = \"/my #1 store\" ; quoted\r\n"
                   "url = http://host/#a\r\n\r\n[Access]\r\npmlogger = Off\r\n"
                   "read = user:7\r\nread = group:8, everyone\r\n[defaults]\r\nhz = 5\r\nhz = 49",
                   &config));
    EXPECT_INT(config->keep.bytes, 3ULL << 29);
    EXPECT_INT(config->keep.age_ns, 2 * 86400 * NS_PER_SECOND);
    EXPECT_STR(config->store.directory, "/my #1 store");
    EXPECT_STR(config->store.base_url, "http://host/#a");
    EXPECT(!config->access.pmlogger);
    EXPECT_INT(config->access.read.count, 3);
    EXPECT_INT(config->defaults->hz, 49);
}

TEST(a_mistake_is_named_with_its_line)
{
    struct config *config = NULL;
    EXPECT_ERROR(load("[store]\n\nmaxsize = 1G\n", &config), ERROR_USAGE,
                 ":3: [store] has no setting 'maxsize': did you mean max_size under [store]?");
    EXPECT_ERROR(load("hz = 9\n", &config), ERROR_USAGE, "did you mean hz under [defaults]?");
    EXPECT_ERROR(load("[jobs]\nrunning\nqueued = x\n", &config), ERROR_MALFORMED, ":2: expected");
    EXPECT_ERROR(load("[jobs]\nrunning = 0\n", &config), ERROR_USAGE, "from 1 to 128");
    EXPECT_ERROR(load("[jobs]\nrunning = 1.5\n", &config), ERROR_USAGE, "from 1 to 128");
    EXPECT_ERROR(load("[store]\nmax_age = 3 fortnights\n", &config), ERROR_USAGE, "give a time");
    EXPECT_ERROR(load("[store]\nmax_age = 30\n", &config), ERROR_USAGE, "give a time");
    EXPECT_ERROR(load("[store]\nmax_size = nan\n", &config), ERROR_USAGE, "give a size");
    EXPECT_ERROR(load("[store]\ndirectory = here\n", &config), ERROR_USAGE, "absolute");
    EXPECT_ERROR(load("[store]\ntype = tape\n", &config), ERROR_USAGE, "give directory");
    EXPECT_ERROR(load("[access]\nread = ana\n", &config), ERROR_USAGE, "not a grant");
    EXPECT_ERROR(load("[access]\nread = user:no-such\n", &config), ERROR_NOT_FOUND, "no user");
    EXPECT_ERROR(load("[access]\nread = user:0\n", &config), ERROR_USAGE,
                 "every caller of pmproxy");
}

static struct error *load_token(const char *token, mode_t mode, struct config **config)
{
    AUTO(unit_file_close) struct unit_file file = unit_file_of(token, strlen(token));
    EXPECT(fchmod(file.fd, mode) == 0);
    AUTO(free) char *text = xasprintf("[access]\nread = token:%s\n", file.path);
    return load(text, config);
}

TEST(a_token_is_long_private_and_matched_whole)
{
    AUTO(config_free) struct config *config = NULL;
    EXPECT_ERROR(load_token("short\n", 0600, &config), ERROR_MALFORMED, "16 to 512");
    EXPECT_ERROR(load_token("0123456789abcdef\n", 0644, &config), ERROR_DENIED, "chmod");
    EXPECT_OK(load_token("0123456789abcdef\r\n", 0640, &config));
    EXPECT(grants_find_token(&config->access.read, "0123456789abcdef"));
    EXPECT(!grants_find_token(&config->access.read, "0123456789abcde"));
    EXPECT(!grants_find_token(&config->access.read, "0123456789abcdef0123456789abcdef"));
    EXPECT(!grants_find_token(&config->access.read, ""));
}
