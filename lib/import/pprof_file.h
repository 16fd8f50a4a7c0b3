/* A pprof file taken apart, for the reader. It points into the file's bytes. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/names.h"
#include "export/pprof.h"
#include "export/protobuf.h"

/* A message's numbers by tag; those that it lacks are 0. */
struct pprof_numbers {
    uint64_t of[PPROF_DOC_URL + 1];
    uint64_t own[PPROF_OWN_COUNT]; /* from PPROF_OWN on */
};

/* Messages of one kind. */
struct pprof_table {
    ARRAY(struct cursor) all;
    struct map index_of_id; /* plus 1 */
};

struct pprof_file {
    struct pprof_numbers numbers;
    struct cursor period_type;
    struct pprof_table types, samples, mappings, locations, functions;
    ARRAY(uint64_t) comments;
    struct names *texts;
    ARRAY(name_id) strings;
    bool damaged; /* set by the functions below, which go on with zeros */
};

/* Whether these bytes, already uncompressed, start as a profile does. */
bool pprof_recognize(const void *bytes, size_t size);

/* Release the file after a failure too. */
struct error *pprof_file_parse(struct pprof_file *file, const void *bytes, size_t size);
void pprof_file_release(struct pprof_file *file);
DEFINE_AUTO_VALUE(pprof_file_release, struct pprof_file)

const char *pprof_file_string(struct pprof_file *file, uint64_t index);
struct pprof_numbers pprof_file_numbers(struct pprof_file *file, struct cursor message);

/* The numbers of the message that has this id. An id of 0 stands for none. */
struct pprof_numbers pprof_file_find(struct pprof_file *file, const struct pprof_table *table,
                                     uint64_t id);
