/* The one error type. A call that can fail returns NULL on success. The message is for the user:
 * what failed, on what, and the way out. Only a program's edge prints it or turns its kind into a
 * PCP error or an exit status. */
#pragma once

#include "base/cleanup.h"

/* The numbers travel in the collector's messages: add at the end. */
enum error_kind {
    ERROR_FAILED,      /* the system let us down */
    ERROR_USAGE,       /* a wrong option, key or value */
    ERROR_MALFORMED,   /* unusable input */
    ERROR_NOT_FOUND,   /* no such process, job or file */
    ERROR_DENIED,      /* no permission */
    ERROR_BUSY,        /* may work later */
    ERROR_LIMIT,       /* past a stated limit */
    ERROR_UNSUPPORTED, /* not on this kernel, machine or version */
    ERROR_KIND_COUNT
};

struct error {
    enum error_kind kind;
    char *message;
    char *advice; /* lines to print after it, such as those to add to a file; or NULL */
};

#define MAKES_ERROR(format_at)                                                                     \
    __attribute__((format(printf, format_at, (format_at) + 1), returns_nonnull, warn_unused_result))

MAKES_ERROR(2) struct error *error_new(enum error_kind kind, const char *format, ...);

/* Appends ": " and errno's text, and takes the kind from errno. */
MAKES_ERROR(1) struct error *error_errno(const char *format, ...);

/* Puts context and ": " before the message. Returns `err` itself. */
MAKES_ERROR(2) struct error *error_prefix(struct error *err, const char *format, ...);

void error_free(struct error *err);
DEFINE_AUTO(error_free, struct error *)

/* Passes a callee's failure on to the caller. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)
