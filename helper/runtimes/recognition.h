/* The recognize() of the runtimes that are not built for every architecture. */
#pragma once

#include "symbols/image.h"

bool hotspot_recognize(struct image *image, const char *path);
bool luajit_recognize(struct image *image, const char *path);
bool v8_recognize(struct image *image, const char *path);
