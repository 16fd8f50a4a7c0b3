#include "serve/assets.h"

#include "base/memory.h"
#include "base/text.h"

/* Made by mk/web.mk. */
static const struct asset assets[] = {
#include "assets.inc"
};

const struct asset *asset_find(const char *path)
{
    if (text_equal(path, "/"))
        path = "/web/dashboard/index.html";
    for (size_t i = 0; i < COUNT_OF(assets); i++)
        if (text_equal(assets[i].path, path))
            return &assets[i];
    return NULL;
}

const char *asset_media_type(const struct asset *asset)
{
    return text_ends_with(asset->path, ".js")    ? "text/javascript; charset=utf-8"
           : text_ends_with(asset->path, ".css") ? "text/css; charset=utf-8"
           : text_ends_with(asset->path, ".svg") ? "image/svg+xml"
                                                 : "text/html; charset=utf-8";
}
