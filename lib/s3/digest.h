/* Nettle 4 dropped the length from its *_digest() calls. */
#pragma once

#include <nettle/version.h>

#if NETTLE_VERSION_MAJOR >= 4
#define DIGEST_INTO(bytes, length) (bytes)
#else
#define DIGEST_INTO(bytes, length) (length), (bytes)
#endif
