/* The tables that are built into V8's file. Distributions strip it, and from V8 13 on nothing that
 * it exports leads to them, so without a symbol each is known by its contents. */
#pragma once

#include "runtimes/v8/layout.h"
#include "unwind/code/code_copy.h"

struct v8_builtin {
    uint32_t number, offset, size;
    char *name; /* as in V8's symbol table, once v8_builtins_find() has returned it */
};

struct v8_blob {
    struct code_copy code; /* at its address in the image */
    ARRAY(struct v8_builtin) builtins;
};

/* ERROR_BUSY until V8 has started. Free the builtins whatever the result. */
struct error *v8_embedded_blob(const struct runtime_target *target, const struct v8_layout *layout,
                               struct v8_blob *out);

enum {
    V8_BUILTIN_FACTS_BYTES = 24 /* they start with a pointer to the name */
};

/* The address in the process of the facts about each builtin, or 0. */
uint64_t v8_embedded_builtin_facts(const struct runtime_target *target);

enum {
    V8_OPERAND_SCALES = 3
};

/* The size of each bytecode, in a row for each scale of operands. Empty if it is not found. */
struct cursor v8_embedded_bytecode_sizes(struct image *image);
