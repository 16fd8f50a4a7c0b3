#include "metrics/records.h"

void record_ticks_format(const uint16_t ticks[MESSAGE_TICKS], struct buffer *out)
{
    const char *separator = "";
    for (unsigned tick = 0; tick < MESSAGE_TICKS; tick++) {
        if (!ticks[tick])
            continue;
        buffer_printf(out, "%s%u", separator, tick);
        if (ticks[tick] > 1)
            buffer_printf(out, "x%u", ticks[tick]);
        separator = ",";
    }
}
