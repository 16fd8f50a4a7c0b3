#include "process/mappings.h"
#include "support/unit.h"

static struct module older, newer;

TEST(a_new_mapping_hides_only_the_addresses_it_covers)
{
    struct mappings mappings = { 0 };
    mappings_add(&mappings, (struct mapping){ 0x1000, 0x5000, 0x100000, &older });
    mappings_add(&mappings, (struct mapping){ 0x2000, 0x3000, 0, &newer });
    EXPECT(mappings_find(&mappings, 0x1fff)->module == &older);
    EXPECT(mappings_find(&mappings, 0x2fff)->module == &newer);
    EXPECT_INT(mappings_find(&mappings, 0x3000)->offset, 0x102000);
    EXPECT(!mappings_find(&mappings, 0xfff) && !mappings_find(&mappings, 0x5000));
    mappings_release(&mappings);
}

TEST(a_module_is_unused_once_nothing_maps_it)
{
    struct mappings parent = { 0 }, child = { 0 };
    mappings_add(&parent, (struct mapping){ 0x1000, 0x2000, 0, &older });
    mappings_add(&parent, (struct mapping){ 0x3000, 0x4000, 0, &older });
    mappings_copy(&child, &parent);
    mappings_add(&parent, (struct mapping){ 0, 0x9000, 0, &newer });
    EXPECT_INT(older.users, 2);
    mappings_release(&child);
    EXPECT_INT(older.users, 0);
    mappings_release(&parent);
}
