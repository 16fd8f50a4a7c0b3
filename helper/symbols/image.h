/* One ELF file of a target, with whatever debug files belong to it. Its bytes are hostile.
 *
 * Addresses here are the file's own, as linked. Nothing is read until it is needed, and nothing is
 * opened by path: this runs without access to the file system. Not thread-safe. */
#pragma once

#include "base/cleanup.h"
#include "base/cursor.h"
#include "symbols/debug_source.h"
#include "symbols/go_functions.h"
#include "symbols/module_contents.h"
#include "symbols/source_frame.h"

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct image;

/* Takes `fd`. `path` is where the target mapped it from. `source` is copied, and may be NULL.
 * Returns NULL if it is no ELF file. */
struct image *image_open(int fd, const char *path, const struct debug_source *source);

/* For the vDSO. The bytes are copied. */
struct image *image_from_memory(const void *bytes, size_t size, const char *path,
                                const struct debug_source *source);

/* A debug file as an image of its own, for names alone. Returns NULL, and sets *pending if that is
 * why, when there is none. */
struct image *image_of_build_id(const char *build_id, const struct debug_source *source,
                                bool *pending);

void image_free(struct image *image);
DEFINE_AUTO(image_free, struct image *)

Elf *image_elf(struct image *image);

/* The bytes from `address` to the end of its segment; empty if the file has none there. */
struct cursor image_bytes_at(struct image *image, uint64_t address);

/* For dwarf_getcfi(): the .debug_frame of the file or its debug file, or NULL. */
Dwarf *image_dwarf(struct image *image);

/* The DWARF of the file or its debug file, all inflated, or NULL. It lasts until another call. */
Dwarf *image_types(struct image *image);

/* Whether image_dwarf() would have a .debug_frame section; cheap to ask. */
bool image_has_debug_frame(struct image *image);

/* Seeks the debug files now, and tells whether one is still DEBUG_PENDING. Names that are asked for
 * meanwhile do without it. */
bool image_awaits_debug_file(struct image *image);

/* Lower-case hex, or "". */
const char *image_build_id(struct image *image);

/* The address at which the byte at `offset` of the file was linked. `offset` may also lie in the
 * rest of a page that an executable segment begins or ends in, as a mapping's offset does. */
bool image_address_of_offset(struct image *image, uint64_t offset, uint64_t *address);

bool image_offset_of_address(struct image *image, uint64_t address, uint64_t *offset);

/* Its symbol tables and those of its debug files, numbered from 0. False past the last. */
struct elf_symbols;
bool image_symbols(struct image *image, unsigned table, struct elf_symbols *out);

/* Finds a function or variable that the file itself defines, by name, without opening debug files.
 * It is cheap enough to ask of every mapped file. `size` may be NULL. */
bool image_find_symbol(struct image *image, const char *name, uint64_t *address, uint64_t *size);

/* The bounds of the function around `address`, by its unwind entry in .eh_frame. */
bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);

bool image_is_go(struct image *image);

/* False if that is not Go code. */
bool image_go_function(struct image *image, uint64_t address, struct go_function *out);

/* False if it has no Go function of that name. */
bool image_go_bounds(struct image *image, const char *name, uint64_t *start, uint64_t *end);

enum {
    IMAGE_MAX_FRAMES = CALL_CHAIN_MAX /* at one address */
};

struct name_options {
    bool inlines;
    bool lines; /* and files; with neither, DWARF is read only where there is no symbol */
};

/* Names the code at `address`: the function itself first, then each one inlined into the one
 * before. Returns how many, or 0 if no symbol covers the address: a neighbour is never given.
 * If they exceed `capacity`, MORE_INLINED_CALLS stands for those before the innermost. The strings
 * last until the next call. */
size_t image_name(struct image *image, uint64_t address, struct name_options options,
                  struct source_frame *frames, size_t capacity);

/* What there is to unwind and name the file's code with. */
struct module_contents image_contents(struct image *image);
