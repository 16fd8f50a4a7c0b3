/* The file that says of a spooled job that it is to be uploaded, and later where it went. A job
 * without one was stored before the store became a bucket, and stays where it is. */
#pragma once

#include "base/error.h"

/* The strings are owned, and NULL until the job is uploaded. */
struct upload_marker {
    char *bucket_url, *region;
    char *key; /* of the SVG, encoded for a URL */
};

void upload_marker_release(struct upload_marker *marker);

struct error *upload_marker_write(const struct upload_marker *marker, int fd);

/* One that is damaged reads as not uploaded. */
void upload_marker_read(int fd, struct upload_marker *marker);
