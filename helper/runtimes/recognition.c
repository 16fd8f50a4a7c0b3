#include "runtimes/recognition.h"

#include "base/text.h"

static bool defines(struct image *image, const char *name)
{
    uint64_t address;
    return image_find_symbol(image, name, &address, NULL);
}

bool hotspot_recognize(struct image *image, const char *path)
{
    return text_starts_with(text_basename(path), "libjvm.so") &&
           defines(image, "gHotSpotVMStructs");
}

bool luajit_recognize(struct image *image, const char *path)
{
    (void)path;
    return defines(image, "luaJIT_setmode");
}

bool v8_recognize(struct image *image, const char *path)
{
    (void)path;
    return defines(image, "v8dbg_SmiTagMask") || defines(image, "_ZN2v88internal7Version6major_E");
}
