/* The credentials of an instance's role, from version 2 of the instance metadata service. */
#pragma once

#include "http.h"
#include "s3/credentials.h"

/* `out` is replaced only on success. */
struct error *role_fetch(struct http *http, const char *endpoint, struct s3_credentials *out);
