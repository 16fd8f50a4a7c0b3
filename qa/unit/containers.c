#include "support/unit.h"

#include "os/pod_logs.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define DIGITS "0a1b2c3d111122223333444455556666"

TEST(a_cgroup_tells_its_innermost_container_and_pod)
{
    static const struct {
        const char *path, *container, *pod_uid;
        bool is_nested;
    } cases[] = {
        { "/system.slice/podman.service", "", "" },
        { "/kubepods/pod" DIGITS "/" ID, "0123456789ab", DIGITS },
        { "/kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice/crio-conmon-" ID ".scope", "",
          DIGITS },
        { "/docker/" ID "/kubepods/pod0a1b2c3d-1111-2222-3333-444455556666", "", DIGITS, true },
        { "/lxc.payload.k3s/kubepods/pod" DIGITS "/" ID, "0123456789ab", DIGITS, true },
        { "/machine.slice/machine-libpod_pod_" ID ".slice/libpod-" ID ".scope", "0123456789ab",
          "" },
        { "/pod" ID, "", "" },
        { "/lxc.monitor.mail", "", "" },
        { "/lxc/101/ns/init.scope", "101", "" },
        { "/lxc.payload.ci/system.slice/docker-" ID ".scope", "0123456789ab", "" },
        { "/machine.slice/systemd-nspawn@a.b.service/payload/init.scope", "a.b", "" },
        { "/machine.slice/systemd-nspawn@a.service/supervisor", "", "" },
        { "/machine.slice/machine-qemu\\x2d1\\x2dvm.scope/libvirt/vcpu0", "", "" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_owners owners = cgroup_owners_of(cases[i].path);
        EXPECT_STR(owners.container, cases[i].container);
        EXPECT_STR(owners.pod_uid, cases[i].pod_uid);
        EXPECT_INT(owners.pod_is_nested, cases[i].is_nested);
    }
}

TEST(a_link_gives_names_wherever_the_logs_are_kept)
{
    struct pod_log log;
    EXPECT(pod_log_parse("web-0.a_shop_app-1-" ID ".log",
                         "/mnt/shop_web-0.a_" DIGITS "/app-1/7.log", &log));
    EXPECT_STR(log.full_name, "shop/web-0.a/app-1");
    EXPECT_STR(log.id, "0123456789ab");
    EXPECT_STR(log.pod_uid, DIGITS);
}

TEST(other_links_give_no_names)
{
    static const char *const targets[] = { "",
                                           "/",
                                           "/var/lib/docker/containers/" ID "/json.log",
                                           "/p/shop_web_123/app/0.log",
                                           "/p/shop_we;b_" DIGITS "/app/0.log",
                                           "/p/shop_web_" DIGITS "//0.log" };
    struct pod_log log;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        EXPECT(!pod_log_parse("web_shop_app-" ID ".log", targets[i], &log));
}
