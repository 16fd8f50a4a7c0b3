/* Where functions begin and end, by their entries in .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbols/elf_file.h"

struct address_range {
    uint64_t start, end;
};

static inline bool address_range_has(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

struct eh_frame;

struct eh_frame *eh_frame_new(const struct elf_file *file);
void eh_frame_free(struct eh_frame *frames);

size_t eh_frame_count(const struct eh_frame *frames);

/* The last function that starts at or before `address`; it may end before it. */
bool eh_frame_floor(const struct eh_frame *frames, uint64_t address, struct address_range *out);
