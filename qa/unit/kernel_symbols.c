#include "support/unit.h"

#include "base/file.h"
#include "symbols/kernel.h"
#include "symbols/kernel_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000000 T startup_64\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff810000f0 T __pfx_schedule\n"
                               "ffffffff81000100 T schedule\n"
                               "ffffffff81000200 W arch_cpu_idle\n"
                               "ffffffff81000300 T _etext\n"
                               "ffffffff82000000 D jiffies\n"
                               "ffffffffc0200100 t xfs_file_write\t[xfs]\n"
                               "ffffffffc0200000 T xfs_file_read\t[xfs]\n"
                               "ffffffffc0200800 d xfs_table\t[xfs]\n"
                               "ffffffffc0100000 t tun_poll\t[tun]\n"
                               "ffffffffc0300000 t bpf_prog_6deef7357e7b4530\t[bpf]\n";

static const char modules[] = "xfs 8192 1 - Live 0xffffffffc0200000\n"
                              "tun 4096 2 vhost_net, Live 0xffffffffc0100000 (OE)\n";

static int file_with(const char *path, const char *text)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(file_write_all(fd, text, strlen(text)));
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static void expect_sample_kernel(struct kernel_symbols *symbols)
{
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffff81000010), "startup_64");
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffff81000100), "schedule");
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffff810002ff), "arch_cpu_idle");
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffffc0200010), "xfs_file_read");
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffffc0200110), "xfs_file_write");
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffffc0100fff), "tun_poll");
    const uint64_t nowhere[] = { 0x1000,
                                 0xffffffff81000300,
                                 0xffffffff82000000,
                                 0xffffffffc0101000,
                                 0xffffffffc0200800,
                                 0xffffffffc0300010 };
    for (size_t i = 0; i < COUNT_OF(nowhere); i++)
        EXPECT(!kernel_symbols_name(symbols, nowhere[i]));
}

TEST(functions_of_the_kernel_and_its_modules_are_named_and_nothing_beyond_them)
{
    AUTO(kernel_symbols_free)
    struct kernel_symbols *symbols =
        kernel_symbols_new(file_with("kallsyms", kallsyms), file_with("modules", modules));
    expect_sample_kernel(symbols);
}

TEST(hidden_addresses_give_no_names)
{
    AUTO(kernel_symbols_free)
    struct kernel_symbols *symbols = kernel_symbols_new(
        file_with("kallsyms", "0000000000000000 T _stext\n0000000000000000 T schedule\n"), -1);
    EXPECT(!kernel_symbols_name(symbols, 0xffffffff81000100));
    AUTO(kernel_symbols_free) struct kernel_symbols *none = kernel_symbols_new(-1, -1);
    EXPECT(!kernel_symbols_name(none, 0xffffffff81000100));
}

TEST(kallsyms_is_read_only_as_far_as_needed)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    for (unsigned i = 0; i < 20000; i++)
        buffer_printf(&text, "ffffffff81%06x t function_%u\n", i * 64, i);
    AUTO(close) int fd = file_with("kallsyms", buffer_text(&text));
    AUTO(kernel_symbols_free) struct kernel_symbols *symbols = kernel_symbols_new(dup(fd), -1);
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffff81000000 + 1000 * 64), "function_1000");
    EXPECT(lseek(fd, 0, SEEK_CUR) < (off_t)text.size / 10);
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffff81000000 + 19000 * 64), "function_19000");
}

static void make_procfs(const char *boot_id, const char *symbols, const char *loaded)
{
    mkdir("sys", 0700);
    mkdir("sys/kernel", 0700);
    mkdir("sys/kernel/random", 0700);
    close(file_with("sys/kernel/random/boot_id", boot_id));
    close(file_with("kallsyms", symbols));
    close(file_with("modules", loaded));
}

/* Of the files that make_procfs() wrote. */
static int renewed_table(void)
{
    static int kept = -1;
    char boot[64];
    file_read_text(AT_FDCWD, "sys/kernel/random/boot_id", boot, sizeof(boot));
    AUTO(kallsyms_release)
    struct kallsyms files = kallsyms_open(open("kallsyms", O_RDONLY), open("modules", O_RDONLY));
    kept = kernel_cache_renew(kept, &files, boot);
    return dup(kept);
}

static void expect_cached_name(const char *name)
{
    AUTO(kernel_symbols_free)
    struct kernel_symbols *symbols = kernel_symbols_new(renewed_table(), -1);
    EXPECT_STR(kernel_symbols_name(symbols, 0xffffffff81000100), name);
}

TEST(the_cache_lasts_until_a_restart_or_a_change_of_modules)
{
    make_procfs("first", kallsyms, modules);
    AUTO(kernel_symbols_free)
    struct kernel_symbols *symbols = kernel_symbols_new(renewed_table(), -1);
    expect_sample_kernel(symbols);
    make_procfs("first", "ffffffff81000100 T unread\n", modules);
    expect_cached_name("schedule");
    make_procfs("second", "ffffffff81000100 T restarted\n", modules);
    expect_cached_name("restarted");
    make_procfs("second", "ffffffff81000100 T unloaded\n", "");
    expect_cached_name("unloaded");
}
