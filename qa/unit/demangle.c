#include "support/unit.h"

#include "base/demangle.h"

static void expect_name(const char *symbol, const char *name)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    demangle_add(&out, symbol);
    EXPECT_STR(buffer_text(&out), name);
}

TEST(cxx_names_lose_their_arguments_and_nothing_else)
{
    expect_name("_ZN4shop4Cart3addEiRKSs", "shop::Cart::add");
    expect_name("_ZNK12_GLOBAL__N_14LessclEii", "(anonymous namespace)::Less::operator()");
    expect_name("_Z3runIPFviEEvT_", "run<void (*)(int)>");
    expect_name("_ZN4shop4Cart3addEi.isra.0.cold", "shop::Cart::add");
}

TEST(rust_names_lose_their_hashes)
{
    expect_name("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect_name("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write");
    expect_name("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
                "app::main::{{closure}}");
    expect_name("_RNvNtCs1234_3app5parse4line", "app::parse::line");
}

TEST(versions_are_dropped)
{
    expect_name("memcpy@@GLIBC_2.14", "memcpy");
    expect_name("_ZNSo5flushEv@GLIBCXX_3.4", "std::ostream::flush");
}

TEST(other_names_stay_as_they_are)
{
    expect_name("parse.part.0", "parse.part.0");
    expect_name("_Zebra", "_Zebra");
    expect_name("_Restart", "_Restart");
}

TEST(a_name_that_would_decode_to_gigabytes_stays_encoded)
{
    /* Each argument is a pair of the one before. */
    AUTO(buffer_release) struct buffer symbol = { 0 };
    buffer_add_text(&symbol, "_Z1fI1PIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
    buffer_add_text(&symbol, "Evv");
    expect_name(buffer_text(&symbol), symbol.data);
}
