#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *err = xmalloc(sizeof(*err));
    va_list args;
    va_start(args, format);
    *err = (struct error){ kind, .message = xvasprintf(format, args) };
    va_end(args);
    return err;
}

static enum error_kind kind_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_DENIED;
    default:
        return ERROR_FAILED;
    }
}

struct error *error_errno(const char *format, ...)
{
    int number = errno;
    va_list args;
    va_start(args, format);
    AUTO(free) char *what = xvasprintf(format, args);
    va_end(args);
    return error_new(kind_of_errno(number), "%s: %s", what, strerror(number));
}

struct error *error_prefix(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *context = xvasprintf(format, args);
    va_end(args);
    AUTO(free) char *cause = err->message;
    err->message = xasprintf("%s: %s", context, cause);
    return err;
}

void error_free(struct error *err)
{
    if (!err)
        return;
    free(err->message);
    free(err->advice);
    free(err);
}
