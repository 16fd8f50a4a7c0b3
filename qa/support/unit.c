#include "support/unit.h"

#include "base/file.h"

#include <stdio.h>
#include <sys/mman.h>

static ARRAY(struct CMUnitTest) tests;
char unit_context[64];

void unit_register(const char *name, CMUnitTestFunction test)
{
    *ARRAY_PUSH(&tests) = (struct CMUnitTest){ .name = name, .test_func = test };
}

void unit_fail(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_error("%s", unit_context);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void unit_expect_error(const char *file, int line, struct error *err, enum error_kind kind,
                       const char *words)
{
    if (!err)
        unit_fail(file, line, "succeeded, but should fail with \"%s\"", words);
    if (err->kind != kind || !strstr(err->message, words))
        unit_fail(file, line, "wanted kind %d with \"%s\", got kind %d with \"%s\"", kind, words,
                  err->kind, err->message);
    error_free(err);
}

struct unit_file unit_file_of(const void *bytes, size_t size)
{
    struct unit_file file = { memfd_create("unit", MFD_CLOEXEC) };
    EXPECT(file_write_all(file.fd, bytes, size));
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

int main(int argc, char **argv)
{
    (void)argc;
    return _cmocka_run_group_tests(argv[0], tests.items, tests.count, NULL, NULL) != 0;
}
