/* The file that says of a spooled job that it is to be uploaded, and later where it went. A job
 * without one was stored before the store became a bucket, and stays where it is. */
#pragma once

#include "store/store.h"

/* The strings are owned, and NULL until the job is uploaded. */
struct upload_marker {
    char *bucket_url, *region;
    char *key; /* of the SVG, encoded for a URL */
};

void upload_marker_release(struct upload_marker *upload_marker);

struct error *upload_marker_write(const struct store *store, const char *id,
                                  const struct upload_marker *upload_marker);

/* Returns whether the job has one. One that is damaged reads as not uploaded. */
bool upload_marker_read(const struct store *store, const char *id,
                        struct upload_marker *upload_marker);
