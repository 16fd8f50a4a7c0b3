#include "base/demangle.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Fedora and RHEL have it */
#endif
#include <setjmp.h>
#include <stdbool.h>

enum {
    MAX_NAME_BYTES = 16384
};

struct decoding {
    struct buffer *out;
    size_t start;
    jmp_buf too_long;
};

/* Back references let a short symbol stand for gigabytes, and libiberty has no other way to stop.
 * Its callback interfaces keep their state on the stack. */
static void add_piece(const char *piece, size_t size, void *context)
{
    struct decoding *decoding = context;
    if (decoding->out->size - decoding->start + size > MAX_NAME_BYTES)
        longjmp(decoding->too_long, 1);
    buffer_add(decoding->out, piece, size);
}

static bool decode(struct buffer *out, const char *symbol,
                   int (*decoder)(const char *, int, demangle_callbackref, void *))
{
    struct decoding decoding = { .out = out, .start = out->size };
    if (setjmp(decoding.too_long) == 0)
        if (decoder(symbol, DMGL_NO_OPTS, add_piece, &decoding))
            return true;
    out->size = decoding.start;
    return false;
}

void demangle_add(struct buffer *out, const char *symbol)
{
    AUTO(buffer_release) struct buffer copy = { 0 };
    buffer_add(&copy, symbol, strnlen(symbol, MAX_NAME_BYTES));
    char *bare = buffer_text(&copy);
    bare[strcspn(bare, "@")] = '\0';
    char *hash = strstr(bare, ".llvm.");
    if (hash)
        *hash = '\0';
    /* Rust goes first, since its legacy symbols are valid C++ ones too. */
    if (!decode(out, bare, rust_demangle_callback) &&
        !decode(out, bare, cplus_demangle_v3_callback))
        buffer_add_text(out, bare);
}
