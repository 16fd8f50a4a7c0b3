/* A secret in a file of its own, as editors and `echo` save it. */
#pragma once

#include "base/error.h"

/* The caller frees the token. Errors never quote it. */
struct error *token_file_read(const char *path, char **out);
