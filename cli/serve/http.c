#include "serve/http.h"

#include <dlfcn.h>
#include <stdbool.h>

#define LIBRARY "libmicrohttpd.so.12"

struct http http;

struct error *http_load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool whole = library;
#define LOAD(name) whole = whole && (http.name = dlsym(library, "MHD_" #name));
    HTTP_FUNCTIONS(LOAD)
    if (!whole)
        return error_new(ERROR_UNSUPPORTED, "%s: install libmicrohttpd, which serve needs",
                         dlerror());
    return NULL;
}

const char *http_header(struct MHD_Connection *connection, const char *name)
{
    return http.lookup_connection_value(connection, MHD_HEADER_KIND, name);
}
