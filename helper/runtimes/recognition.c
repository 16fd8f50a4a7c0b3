#include "runtimes/recognition.h"

#include "base/text.h"
#include "runtimes/runtime.h"

bool hotspot_recognize(struct image *image, const char *path)
{
    return text_starts_with(text_basename(path), "libjvm.so") &&
           runtime_defines(image, "gHotSpotVMStructs");
}

bool luajit_recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "luaJIT_setmode");
}

bool v8_recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "v8dbg_SmiTagMask") ||
           runtime_defines(image, "_ZN2v88internal7Version6major_E");
}
