#include "analysis/amount.h"

#include "base/spell.h"
#include "base/text.h"
#include "model/profile.h"

#include <math.h>

static void add_three_digits(struct buffer *out, double number, bool may_have_decimals)
{
    double size = fabs(number);
    if (size >= 99.95 || !may_have_decimals || size == 0)
        spell_grouped(out, round(number));
    else
        buffer_printf(out, "%.*f", (int)fmin(9, 2 - floor(log10(size * 1.0005))), number);
}

void spell_amount(struct buffer *out, double amount, enum unit unit)
{
    static const struct {
        double step;
        const char *names[6];
    } scales[] = {
        [UNIT_COUNT] = { 1, { "" } },
        [UNIT_NANOSECONDS] = { 1000, { " ns", " us", " ms", " s" } },
        [UNIT_BYTES] = { 1024, { " B", " KiB", " MiB", " GiB", " TiB" } },
    };
    const char *const *name = scales[unit].names;
    for (; name[1] && fabs(amount) >= 999.5; name++)
        amount /= scales[unit].step;
    add_three_digits(out, amount, unit == UNIT_COUNT || name > scales[unit].names);
    buffer_add_text(out, amount == 0 ? "" : *name);
}

bool weight_is_amount(const struct profile_info *info)
{
    const struct profile_kind *kind = info->kind;
    return kind && kind->unit != UNIT_COUNT && !text_equal(kind->count_name, "samples");
}

void spell_weight(struct buffer *out, const struct profile_info *info, double weight)
{
    if (weight_is_amount(info))
        spell_amount(out, weight, info->kind->unit);
    else
        spell_grouped(out, weight / info->weight_per_count);
}
