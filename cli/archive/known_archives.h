/* What a server remembers of archives, so that a query on many hosts need not open each of them. */
#pragma once

#include "archive/archive.h"

/* As archive_open(). The end of one that is still being written may be in doubt. */
struct error *known_archives_open(const char *name, struct archive *out);
