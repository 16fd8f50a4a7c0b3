/* Interned byte strings: equal texts get one small number, counted up from 0, which is "". */
#pragma once

#include "base/cleanup.h"

#include <stdint.h>

typedef uint32_t name_id;

struct names;

struct names *names_new(void);
void names_free(struct names *names);
DEFINE_AUTO(names_free, struct names *)

name_id names_intern(struct names *names, const char *text, size_t length);
name_id names_intern_text(struct names *names, const char *text);

/* The number of a text that has been interned, else 0. */
name_id names_find(const struct names *names, const char *text, size_t length);

/* NUL-terminated, and stays where it is until names_free(). */
const char *names_text(const struct names *names, name_id id);
size_t names_length(const struct names *names, name_id id);
size_t names_count(const struct names *names);

/* About how much memory they take. */
size_t names_bytes(const struct names *names);
