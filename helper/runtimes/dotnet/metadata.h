/* The names of an assembly's methods, from its PE image in the process. The format is that of
 * ECMA-335, partition II. Rows are numbered from 1. */
#pragma once

#include "base/buffer.h"
#include "runtimes/remote.h"

enum {
    DOTNET_TABLE_COUNT = 64
};

struct dotnet_metadata {
    struct remote *memory;
    uint64_t strings;
    uint8_t wide_heaps;
    uint32_t row_count[DOTNET_TABLE_COUNT];
    uint64_t table[DOTNET_TABLE_COUNT]; /* of those up to the last that we read */
};

/* The image may be laid out as its file is, or by sections. */
bool dotnet_metadata_open(struct remote *memory, uint64_t base, struct dotnet_metadata *out);

/* The row of the type that defines that method, or 0. */
uint32_t dotnet_metadata_owner(const struct dotnet_metadata *metadata, uint32_t method);

/* Appends "Namespace.Outer+Inner.Method". */
void dotnet_metadata_add_name(const struct dotnet_metadata *metadata, uint32_t type,
                              uint32_t method, struct buffer *out);
