/* Reading parts of stored files for fetches, without waiting for a store that does not answer. */
#pragma once

#include "loop/task.h"
#include "pcp/file_part.h"
#include "store/store.h"

struct graph_part {
    char job[JOB_ID_BYTES];
    enum store_file file;
    enum file_part_encoding encoding;
    uint64_t offset, length;
};

/* All zeros is a new one. */
struct graph_reader {
    struct task *late; /* a read that did not end in time, for its caller to come back to */
};

/* ERROR_BUSY if the store is slow, and then at once until that read has ended. */
struct error *graph_reader_read(struct graph_reader *reader, const struct store *store,
                                const struct graph_part *part, struct buffer *text);

void graph_reader_release(struct graph_reader *reader);
