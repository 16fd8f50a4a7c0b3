/* Tidies function names as profilers print them. Each returns the start of `name`. */
#pragma once

#include "base/buffer.h"
#include "lines/field.h"

/* The exception: a mangled name of C++ or Rust is decoded into `decoded`, which must be empty. */
struct field symbol_demangled(struct field name, struct buffer *decoded);

/* Without a final +0x1f, or +0x1f/0x80. */
struct field symbol_without_offset(struct field name);

/* Without the final argument list and what follows it. Parentheses stay in template
 * arguments, operator(), (anonymous namespace), Go's (*T).Method and f(int)::local. */
struct field symbol_without_arguments(struct field name);

/* The first of the functions that JIT maps join as caller->inlined->inlined. */
struct field symbol_before_inlined(struct field name);

/* Steps from `at` over one character, or over an operator's name or an arrow, whose signs are no
 * brackets. Keeps in *depth how many brackets of any kind are open. */
size_t symbol_step(struct field name, size_t at, int *depth);
