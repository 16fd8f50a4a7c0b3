/* The files of web/, built in. They hold no data, so they need no token. */
#pragma once

struct asset {
    const char *path, *text;
};

/* NULL if there is none at that path of a URL. */
const struct asset *asset_find(const char *path);

const char *asset_media_type(const struct asset *asset);
