/* Tidies function names as profilers print them. These take the `length` bytes at `name`. */
#pragma once

#include <stddef.h>

/* The length without a final +0x1f, or +0x1f/0x80. */
size_t symbol_without_offset(const char *name, size_t length);

/* The length without the final argument list and what follows it. Parentheses stay in template
 * arguments, operator(), (anonymous namespace), Go's (*T).Method and f(int)::local. */
size_t symbol_without_arguments(const char *name, size_t length);

/* The length of the first of the functions that JIT maps join as caller->inlined->inlined. */
size_t symbol_before_inlined(const char *name, size_t length);
