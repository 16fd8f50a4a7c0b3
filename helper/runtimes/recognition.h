/* Telling which runtime a file is, and which version. */
#pragma once

#include "base/buffer.h"
#include "symbols/image.h"

/* The recognize() of the runtimes that are not built for every architecture. */
bool hotspot_recognize(struct image *image, const char *path);
bool luajit_recognize(struct image *image, const char *path);
bool v8_recognize(struct image *image, const char *path);

/* Appends the digits and dots that follow `marker` in those bytes. False if there are none. */
bool version_in(struct cursor bytes, const char *marker, struct buffer *out);

/* The same, for a marker that may be anywhere in the file's data. */
bool version_in_image(struct image *image, const char *marker, struct buffer *out);
