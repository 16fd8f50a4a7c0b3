/* A job's files, on their way from the spool to the bucket. */
#pragma once

#include "http.h"
#include "s3/upload_attempt.h"
#include "store/store.h"

struct objects {
    struct object {
        void *bytes; /* mapped; NULL if there are none */
        size_t size;
    } files[STORE_METADATA + 1];
};

/* Maps the files that the publisher offers. */
struct error *objects_load(struct objects *objects);

void objects_release(struct objects *objects);
DEFINE_AUTO_VALUE(objects_release, struct objects)

/* Puts them in the store's order, so that the metadata vouches for the others here too. */
struct error *objects_put(const struct objects *objects, struct http *http,
                          const struct upload_attempt *upload_attempt);
