/* The files that targets have mapped, and what has been worked out about addresses in them. One
 * module serves every process that maps the file. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "debuginfod/downloads.h"
#include "model/frame_table.h"
#include "unwind/tables.h"

/* One address of a module that some stack has passed through. */
struct site {
    struct unwind_rule rule;
    uint64_t named_at; /* the address that its names are those of */
    bool call_checked, follows_call;
    bool is_planted;      /* a return address that no call made: a function's first byte */
    uint32_t frame_count; /* 0 until it is named */
    frame_id *frames;     /* the function, then those inlined into it */
};

struct module {
    struct modules *all;
    uint32_t file; /* the sampler's id */
    char *path;
    bool opened;
    struct unwind_tables tables; /* its image is NULL if this is no ELF file that we can read */
    struct map sites;
    bool server_asked, awaited; /* see pending_symbols.h */
    bool runtimes_asked;
    uint32_t runtimes; /* a bit for each of runtimes[] that recognises it */

    size_t users; /* mappings and attachments */
    uint64_t times_heard;
    uint64_t idle_since_ns; /* when a sweep first found it without users, or 0 */
};

struct modules {
    int calls;
    const char *debug_dirs;
    struct downloads *downloads;
    struct map by_file;
    struct module *vdso;
};

/* For a mapping that the feed has told of; NULL for anonymous memory. Nothing is opened yet. */
struct module *modules_get(struct modules *modules, uint32_t file, const char *path);

/* Frees the modules that have long been unmapped, and lets the sampler close their files. Call it
 * every second, when no site is in use. */
void modules_sweep(struct modules *modules, uint64_t time_ns);

/* A descriptor of the file for the caller to close, or -1. */
int module_open_file(const struct module *module);

/* NULL if it cannot be read. */
struct image *module_image(struct module *module);

/* The module must have an image. */
struct site *module_site(struct module *module, uint64_t address, enum arrival arrival);

bool module_site_follows_call(struct module *module, struct site *site, uint64_t address);
