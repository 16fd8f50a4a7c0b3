#include "analysis/diff.h"

#include "model/frame.h"
#include "model/spelling.h"
#include "model/tree.h"

#include <ctype.h>
#include <math.h>

/* The length of the 0x1f that starts the text, or 0. */
static size_t hex_length(const char *text)
{
    size_t digits =
        text[0] == '0' && text[1] == 'x' ? strspn(text + 2, "0123456789abcdefABCDEF") : 0;
    return digits ? digits + 2 : 0;
}

void diff_without_hex(struct buffer *out, const char *frame, size_t length)
{
    for (const char *c = frame; c < frame + length;) {
        size_t hex = hex_length(c);
        buffer_add(out, hex ? "0x..." : c, hex ? strlen("0x...") : 1);
        c += hex ? hex : 1;
    }
}

/* The length of the :12, +34 or +0x1f that starts the text and ends a word, or 0. */
static size_t position_length(const char *text)
{
    if (*text == '+' && hex_length(text + 1))
        return 1 + hex_length(text + 1);
    size_t digits = *text == ':' || *text == '+' ? strspn(text + 1, "0123456789") : 0;
    return digits && !isalpha((unsigned char)text[1 + digits]) ? 1 + digits : 0;
}

/* The length of the " <7f3a>" that `fold --addrs` writes, or 0. */
static size_t address_length(const char *text)
{
    size_t digits = text[0] == ' ' && text[1] == '<' ? strspn(text + 2, "0123456789abcdef") : 0;
    return digits && text[2 + digits] == '>' ? digits + 3 : 0;
}

void diff_function_name(struct buffer *out, const char *frame, size_t length)
{
    char mark = spelling_of(frame, length).mark;
    const char *end = frame + length - (mark == 'i' || mark == 'j' ? strlen("_[i]") : 0);
    const char *tid = strstr(frame, FRAME_THREAD_ID);
    end = tid ? tid : end;
    for (const char *c = frame; c < end;) {
        size_t skipped = c > frame ? position_length(c) + address_length(c) : 0;
        size_t step = skipped ? skipped : hex_length(c) ? hex_length(c) : 1;
        if (!skipped)
            diff_without_hex(out, c, step);
        c += step;
    }
}

/* Makes a node in `into` for each of `nodes`, whose frames are in `names`, and returns them. */
static node_id *graft(struct profile *into, const struct node *nodes, size_t count,
                      const struct names *names, diff_speller *spell)
{
    AUTO(free) name_id *renamed = xcalloc(names_count(names), sizeof(*renamed));
    AUTO(buffer_release) struct buffer text = { 0 };
    node_id *twins = xcalloc(count, sizeof(*twins));
    for (node_id id = 1; id < count; id++) {
        name_id name = nodes[id].name;
        if (!renamed[name]) {
            text.size = 0;
            if (spell)
                spell(&text, names_text(names, name), names_length(names, name));
            else
                buffer_add(&text, names_text(names, name), names_length(names, name));
            renamed[name] = names_intern(into->names, buffer_text(&text), text.size);
        }
        twins[id] = profile_child(into, twins[nodes[id].parent], renamed[name]);
    }
    return twins;
}

static void add_nodes(struct profile *into, const struct node *nodes, size_t count,
                      const struct names *names, diff_speller *spell)
{
    AUTO(free) node_id *twins = graft(into, nodes, count, names, spell);
    for (node_id id = 1; id < count; id++)
        into->nodes.items[twins[id]].weight += nodes[id].weight;
}

void diff_add(struct profile *into, const struct profile *from, diff_speller *spell)
{
    add_nodes(into, from->nodes.items, from->nodes.count, from->names, spell);
}

void diff_respell(struct profile *profile, diff_speller *spell)
{
    size_t count = profile->nodes.count;
    AUTO(free) struct node *nodes = profile_take_nodes(profile);
    add_nodes(profile, nodes, count, profile->names, spell);
}

double *diff_align(struct profile *after, const struct profile *before)
{
    const struct node *nodes = before->nodes.items;
    AUTO(free) node_id *twins = graft(after, nodes, before->nodes.count, before->names, NULL);
    double *weights = xcalloc(after->nodes.count, sizeof(*weights));
    for (node_id id = 1; id < before->nodes.count; id++)
        weights[twins[id]] += nodes[id].weight;
    return weights;
}

bool *diff_find_noise(const struct profile *after, const double *before,
                      const struct noise_run runs[2], bool by_share, bool by_self)
{
    AUTO(free) double *earlier = tree_totals(after, before);
    AUTO(free) double *later = tree_totals(after, NULL);
    bool *is_noise = xcalloc(after->nodes.count, sizeof(*is_noise));
    for (node_id id = 0; id < after->nodes.count; id++) {
        double from = by_self ? before[id] : earlier[id];
        double to = by_self ? after->nodes.items[id].weight : later[id];
        double deviation = (by_share ? noise_of_shares : noise_of_weights)(runs, from, to);
        is_noise[id] = fabs(deviation) < NOISE_DEVIATIONS;
    }
    return is_noise;
}
