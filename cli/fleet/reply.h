/* How a child's results get to its parent: in a file that both have open. */
#pragma once

#include "fleet/member.h"

/* `err` may be NULL. Returns false if the file cannot be written. */
bool reply_write(int fd, const struct visit *visit, const struct error *err);

/* Fills in what came back. */
struct error *reply_read(int fd, struct member *member);
