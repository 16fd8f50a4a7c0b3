#include "common/filter_options.h"

struct error *filter_option(struct filter *filter, int option, const char *value)
{
    switch (option) {
    case OPTION_WHERE:
        return conditions_parse(&filter->view.where, value);
    case OPTION_GROUP_BY:
        return view_add_groups(&filter->view, value);
    case OPTION_FRAMES:
        return view_set_frames(&filter->view, value);
    case OPTION_VALUE:
        return view_set_value(&filter->view, value);
    case OPTION_LINES:
        filter->view.lines = true;
        return NULL;
    case OPTION_NO_IDLE:
        filter->no_idle = true;
        return NULL;
    case OPTION_KEEP:
        return filter_add_pattern(&filter->keep, value);
    case OPTION_DROP:
        return filter_add_pattern(&filter->drop, value);
    case OPTION_FOCUS:
        return filter_add_pattern(&filter->focus, value);
    case OPTION_HIDE:
        return filter_add_pattern(&filter->hide, value);
    case OPTION_RANGE:
        return filter_set_range(filter, value);
    case OPTION_FOLD_RECURSION:
        filter->fold_recursion = true;
        return NULL;
    case OPTION_MERGE_THREADS:
        filter->merge_threads = true;
        return NULL;
    default:
        return NULL;
    }
}
