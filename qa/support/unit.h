/* Unit tests on cmocka. A TEST registers itself; each file of qa/unit becomes one program. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

void unit_register(const char *name, CMUnitTestFunction test);

#define TEST(promise)                                                                              \
    static void promise(void **state);                                                             \
    __attribute__((constructor)) static void register_##promise(void)                              \
    {                                                                                              \
        unit_register(#promise, promise);                                                          \
    }                                                                                              \
    static void promise(__attribute__((unused)) void **state)

/* Said before a failure, to tell which of a test's cases it was. */
extern char unit_context[64];

/* cmocka's own failures do not return either, but do not tell the static analyser so. */
__attribute__((noreturn, format(printf, 3, 4))) void unit_fail(const char *file, int line,
                                                               const char *format, ...);
void unit_expect_error(const char *file, int line, struct error *err, enum error_kind kind,
                       const char *words);

/* A file in memory that holds those bytes. It goes when `fd` is closed. */
struct unit_file {
    int fd;
    char path[32];
};
struct unit_file unit_file_of(const void *bytes, size_t size);

static inline void unit_file_close(struct unit_file *file)
{
    close(file->fd);
}
DEFINE_AUTO_VALUE(unit_file_close, struct unit_file)

#define EXPECT(condition) ((condition) ? (void)0 : unit_fail(__FILE__, __LINE__, "%s", #condition))
#define EXPECT_INT(actual, expected) assert_int_equal(actual, expected)
#define EXPECT_STR(actual, expected) assert_string_equal(actual, expected)

#define EXPECT_CONTAINS(text, part)                                                                \
    do {                                                                                           \
        const char *text_ = (text), *part_ = (part);                                               \
        if (!strstr(text_, part_))                                                                 \
            unit_fail(__FILE__, __LINE__, "no \"%s\" in \"%s\"", part_, text_);                    \
    } while (0)

/* For a call that returns NULL or what is wrong. */
#define EXPECT_NO(flaw)                                                                            \
    do {                                                                                           \
        const char *flaw_ = (flaw);                                                                \
        if (flaw_)                                                                                 \
            unit_fail(__FILE__, __LINE__, "%s: %s", #flaw, flaw_);                                 \
    } while (0)

#define EXPECT_OK(call)                                                                            \
    do {                                                                                           \
        struct error *err_ = (call);                                                               \
        if (err_)                                                                                  \
            unit_fail(__FILE__, __LINE__, "%s: %s", #call, err_->message);                         \
    } while (0)

/* The call must fail with this kind, and with these words in its message. */
#define EXPECT_ERROR(call, kind, words) unit_expect_error(__FILE__, __LINE__, call, kind, words)
