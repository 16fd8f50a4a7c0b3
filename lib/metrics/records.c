#include "metrics/records.h"

void record_ticks_format(const uint16_t ticks[BLOCK_TICKS], struct buffer *out)
{
    const char *separator = "";
    for (unsigned tick = 0; tick < BLOCK_TICKS; tick++) {
        if (!ticks[tick])
            continue;
        buffer_printf(out, "%s%u", separator, tick);
        if (ticks[tick] > 1)
            buffer_printf(out, "x%u", ticks[tick]);
        separator = ",";
    }
}

bool record_ticks_parse(const char *text, uint16_t ticks[BLOCK_TICKS])
{
    memset(ticks, 0, BLOCK_TICKS * sizeof(*ticks));
    for (char *end;; text = end + 1) {
        unsigned long tick = strtoul(text, &end, 10), count = 1;
        if (end == text || tick >= BLOCK_TICKS)
            return false;
        if (*end == 'x')
            count = strtoul(end + 1, &end, 10);
        if (count < 1 || count > UINT16_MAX)
            return false;
        ticks[tick] = count;
        if (*end != ',')
            return *end == '\0';
    }
}
