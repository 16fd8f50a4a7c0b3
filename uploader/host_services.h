/* The services that give a host or a container the credentials of its role. Neither is ever asked
 * through a proxy. `out` is replaced only on success. */
#pragma once

#include "http.h"
#include "s3/credentials.h"

/* Version 2 of the instance metadata service. */
struct error *host_service_ask_instance(struct http *http, const char *endpoint,
                                        struct s3_credentials *out);

/* That of ECS, or EKS Pod Identity. `token` may be "". */
struct error *host_service_ask_container(struct http *http, const char *url, const char *token,
                                         struct s3_credentials *out);
