#include "probes/sites.h"

#include "base/text.h"
#include "ipc/probe.h"
#include "unwind/code/flow.h"

enum {
    MAX_FUNCTION_BYTES = 1 << 20,
    MAX_TAIL_CALLS = 8, /* one after another */
};

/* The values of sites->followed. */
enum {
    FOLLOWED = 1, /* its exits are among the sites */
    UNSURE,
};

struct step {
    uint64_t address;
    struct flow flow;
};

/* The instructions of a function, or of its cold part. */
struct listing {
    struct address_range range;
    ARRAY(struct step) steps;
    struct map starts, targets; /* sets of addresses */
};

static void listing_release(struct listing *listing)
{
    free(listing->steps.items);
    map_release(&listing->starts);
    map_release(&listing->targets);
}
DEFINE_AUTO_VALUE(listing_release, struct listing)

static bool is_direct_jump(const struct flow *flow)
{
    return flow->kind == FLOW_JUMP || flow->kind == FLOW_JUMP_IF;
}

static bool read_listing(struct image *image, struct listing *listing)
{
    struct step step = { listing->range.start, { 0 } };
    if (listing->range.end - listing->range.start > MAX_FUNCTION_BYTES)
        return false;
    for (bool after_add = false; step.address < listing->range.end;
         step.address += step.flow.bytes) {
        if (!flow_at(image, step.address, &step.flow))
            return false;
        if (step.flow.kind == FLOW_COMPUTED && after_add)
            step.flow.kind = FLOW_SWITCH;
        after_add = step.flow.adds;
        *ARRAY_PUSH(&listing->steps) = step;
        map_set_number(&listing->starts, step.address, 1);
        if (is_direct_jump(&step.flow))
            map_set_number(&listing->targets, step.flow.target, 1);
    }
    return step.address == listing->range.end;
}

/* Code that no jump leads to is a switch's case or an exception's handler, or else data. Only what
 * has an unwind entry, as a compiler's work does, is trusted to be the former. */
static bool is_all_code(struct image *image, const struct listing *listing)
{
    uint64_t start, end;
    bool trusted = image_function_bounds(image, listing->range.start, &start, &end) &&
                   start == listing->range.start && end >= listing->range.end;
    bool reached = true;
    ARRAY_EACH (step, &listing->steps) {
        const struct flow *flow = &step->flow;
        reached |= map_number(&listing->targets, step->address) != 0;
        if ((!reached && !trusted && flow->kind != FLOW_PADDING) ||
            (flow->data != listing->range.start && address_range_has(listing->range, flow->data)) ||
            (is_direct_jump(flow) && address_range_has(listing->range, flow->target) &&
             !map_number(&listing->starts, flow->target)))
            return false;
        reached &=
            flow->kind == FLOW_ON || flow->kind == FLOW_PADDING || flow->kind == FLOW_JUMP_IF;
    }
    return true;
}

static void add_site(struct sites *sites, uint64_t address, unsigned flags)
{
    *ARRAY_PUSH(&sites->all) = (struct site_of_probe){ address, flags };
}

static bool is_stub(struct image *image, uint64_t address)
{
    struct source_frame frame;
    return image_name(image, address, (struct name_options){ 0 }, &frame, 1) &&
           (text_ends_with(frame.name, "@plt") || text_equal(frame.name, ".plt"));
}

static bool add_exits(struct sites *sites, struct image *image, struct address_range range,
                      uint64_t entered_at, unsigned depth);

static bool follow_jump(struct sites *sites, struct image *image, uint64_t target, unsigned depth)
{
    struct address_range range;
    return depth < MAX_TAIL_CALLS && !is_stub(image, target) &&
           image_function_bounds(image, target, &range.start, &range.end) &&
           add_exits(sites, image, range, target, depth + 1);
}

static bool add_exits(struct sites *sites, struct image *image, struct address_range range,
                      uint64_t entered_at, unsigned depth)
{
    if (map_number(&sites->followed, range.start))
        return map_number(&sites->followed, range.start) == FOLLOWED;
    AUTO(listing_release) struct listing listing = { .range = range };
    bool sure = read_listing(image, &listing) && map_number(&listing.starts, entered_at) &&
                is_all_code(image, &listing);
    map_set_number(&sites->followed, range.start, sure ? FOLLOWED : UNSURE);
    if (!sure)
        return false;
    ARRAY_EACH (step, &listing.steps) {
        const struct flow *flow = &step->flow;
        if (is_direct_jump(flow))
            map_set_number(&sites->jumped_to, flow->target, 1);
        bool leaves = is_direct_jump(flow) && !address_range_has(range, flow->target) &&
                      !follow_jump(sites, image, flow->target, depth);
        /* A probe cannot tell whether a conditional jump is taken: such a call stays unpaired. */
        if (flow->kind == FLOW_COMPUTED || (leaves && flow->kind == FLOW_JUMP))
            add_site(sites, step->address, PROBE_CUT_SHORT);
        else if (flow->kind == FLOW_RETURN)
            add_site(sites, step->address, 0);
    }
    return true;
}

struct error *sites_add(struct sites *sites, struct image *image, struct address_range function)
{
    uint64_t start = function.start;
    struct go_function go;
    if (image_go_function(image, start, &go))
        return error_new(ERROR_UNSUPPORTED,
                         "it is Go code, whose calls move between stacks and cannot be paired with "
                         "their returns; use kind=wall");
    if (function.end == start &&
        image_function_bounds(image, start, &function.start, &function.end) &&
        function.start != start)
        function.end = function.start = start;
    struct flow first;
    if (!flow_at(image, start, &first) || !add_exits(sites, image, function, start, 0))
        return error_new(
            ERROR_UNSUPPORTED,
            "its instructions cannot be told from data with certainty, and a misplaced "
            "probe would corrupt the target; time a function that calls it");
    ARRAY_EACH (site, &sites->all)
        if (site->address == start)
            return error_new(ERROR_UNSUPPORTED, "its first instruction %s",
                             site->flags ? "jumps elsewhere; time the function that it leads to"
                                         : "returns, so there is nothing to time");
    if (!sites->all.count)
        return error_new(ERROR_UNSUPPORTED, "it never returns");
    add_site(sites, start, PROBE_ENTRY | (first.emulated ? PROBE_EMULATED : 0));
    ARRAY_EACH (site, &sites->all)
        if (site->flags & PROBE_ENTRY && map_number(&sites->jumped_to, site->address))
            site->flags |= PROBE_JUMPED_TO;
    return NULL;
}

void sites_release(struct sites *sites)
{
    free(sites->all.items);
    map_release(&sites->followed);
    map_release(&sites->jumped_to);
}
