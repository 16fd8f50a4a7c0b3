/* Tells the user the dashboard's address, without showing its token to anyone else. */
#pragma once

#include "base/error.h"

/* Prints the address, with `token` in it unless that is NULL. If standard output is a log, the
 * token is left out, and the whole address goes into a new private file, whose path is *file. */
struct error *address_print(const char *site, const char *token, char **file);

/* Removes that file and frees its path. Accepts NULL. */
void address_file_remove(char *file);
DEFINE_AUTO(address_file_remove, char *)
