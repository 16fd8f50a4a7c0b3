#include "pcp/pcp_options.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pcp/pmapi.h>
#include <stdarg.h>

void pcp_options_release(struct pcp_options *source)
{
    free(source->hosts.items);
    free(source->archives.items);
}

bool pcp_option(struct pcp_options *source, int option, const char *value)
{
    switch (option) {
    case 'h':
        *ARRAY_PUSH(&source->hosts) = value;
        return true;
    case 'a':
        *ARRAY_PUSH(&source->archives) = value;
        return true;
    case 'z':
        source->host_zone = true;
        return true;
    case 'Z':
        source->zone = value;
        return true;
    case PCP_OPTION_TOKEN_FILE:
        source->token_file = value;
        return true;
    default:
        return false;
    }
}

void pcp_add_environment(struct pcp_options *source)
{
    const char *host = getenv("PCP_HOST"), *archive = getenv("PCP_ARCHIVE");
    if (!source->hosts.count && !source->archives.count) {
        if (archive && *archive)
            pcp_option(source, 'a', archive);
        else if (host && *host)
            pcp_option(source, 'h', host);
    }
    if (!source->zone && !source->host_zone) {
        source->zone = getenv("PCP_TIMEZONE");
        source->host_zone = getenv("PCP_HOSTZONE") != NULL;
    }
}

char *pcp_host_name(const char *specification)
{
    return xstrndup(specification, strcspn(specification, "?"));
}

/* The C library takes any other word for a name of UTC. */
static bool is_known_zone(const char *zone)
{
    zone += *zone == ':';
    const char *directory = *zone == '/' ? "" : getenv("TZDIR") ?: "/usr/share/zoneinfo";
    AUTO(free) char *path = xasprintf("%s/%s", directory, zone);
    char magic[sizeof("TZif")];
    /* The other form is POSIX's: a name, and an offset as in EST5EDT or <+03>-3. */
    int end = 0;
    sscanf(zone, *zone == '<' ? "<%*[^>]>%*[-+0-9]%n" : "%*[A-Za-z]%*[-+0-9]%n", &end);
    return text_equal(zone, "UTC") || text_equal(zone, "GMT") ||
           (end > 3 && isdigit((unsigned char)zone[end - 1])) ||
           (file_read_text(AT_FDCWD, path, magic, sizeof(magic)) && text_equal(magic, "TZif"));
}

struct error *pcp_use_zone(const struct pcp_options *source)
{
    if (source->zone && source->host_zone)
        return error_new(ERROR_USAGE, "-z and -Z name different time zones: keep one");
    if (!source->zone && !source->host_zone)
        return NULL;
    if (source->zone && !is_known_zone(source->zone))
        return error_new(ERROR_USAGE,
                         "there is no time zone '%.60s': give one such as UTC, Europe/Paris or "
                         "EST5EDT; the package tzdata has the names",
                         source->zone);
    int status = source->zone ? pmNewZone(source->zone) : pmNewContextZone();
    if (status < 0)
        return pcp_error(status, "cannot set the time zone");
    char *zone;
    if (pmWhichZone(&zone) >= 0)
        setenv("TZ", zone, 1);
    tzset();
    return NULL;
}

static struct pcp_time format_time(uint64_t wall_ns, const char *format)
{
    struct pcp_time time = { "" };
    struct tm parts;
    if (localtime_r(&(time_t){ wall_ns / NS_PER_SECOND }, &parts))
        strftime(time.text, sizeof(time.text), format, &parts);
    return time;
}

struct pcp_time pcp_time(uint64_t wall_ns)
{
    return format_time(wall_ns, "%F %T");
}

struct pcp_time pcp_zoned_time(uint64_t wall_ns)
{
    return format_time(wall_ns, "%F %T %z");
}

static enum error_kind kind_of_status(int status)
{
    switch (status) {
    case PM_ERR_PERMISSION:
    case -EACCES:
    case -EPERM:
        return ERROR_DENIED;
    case PM_ERR_BADSTORE:
    case -EINVAL:
        return ERROR_USAGE;
    case PM_ERR_LABEL:
    case PM_ERR_LOGREC:
    case PM_ERR_LOGFILE:
    case PM_ERR_NODATA:
        return ERROR_MALFORMED;
    default:
        return ERROR_FAILED;
    }
}

struct error *pcp_error(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *what = xvasprintf(format, args);
    va_end(args);
    return error_new(kind_of_status(status), "%s: %s", what, pmErrStr(status));
}
