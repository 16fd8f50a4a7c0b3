# shellcheck shell=bash
# Debian's packages for another architecture or release, fetched with an apt state of their own, so
# that this machine's dpkg knows nothing of them. What is kept in $GUEST_CACHE can be deleted.

GUEST_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/pmdaflamegraph

# use_debian ARCHITECTURE [RELEASE]: sets $DEBIAN to a directory for it, which is then locked, and
# $APT to the options that apt needs. The mirror, and by default the release, are this machine's.
use_debian() {
    local own mirror lock
    own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    DEBIAN=$GUEST_CACHE/${2:-$own}-$1
    mkdir -p "$DEBIAN"/apt/{lists,archives}/partial
    exec {lock}>"$DEBIAN/lock"
    flock "$lock"
    # shellcheck disable=SC2016 # these are apt's variables
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $own" | sed -n 1p)
    echo "deb $mirror ${2:-$own} main" >"$DEBIAN/apt/sources.list"
    : >"$DEBIAN/apt/status"
    APT=(-qq -o APT::Architecture="$1" -o APT::Architectures="$1" -o APT::Sandbox::User="$(id -un)"
        -o Dir::State="$DEBIAN/apt" -o Dir::State::status="$DEBIAN/apt/status" -o Dir::Cache="$DEBIAN/apt"
        -o Dir::Etc::SourceList="$DEBIAN/apt/sources.list" -o Dir::Etc::SourceParts=-)
}

# debian_kernel ARCHITECTURE [RELEASE]: prints the path of a directory with its vmlinuz, and the
# modules by which a guest shares files and has disks. They are not installed.
debian_kernel() (
    use_debian "$@"
    if ! compgen -G "$DEBIAN/kernel/lib/modules/*/kernel/fs/fuse/*" >/dev/null; then
        rm -rf "$DEBIAN/unpacking" "$DEBIAN/kernel"
        mkdir "$DEBIAN/unpacking" && cd "$DEBIAN/unpacking" &&
            apt-get "${APT[@]}" update &&
            package=$(apt-cache "${APT[@]}" -q=0 depends "linux-image-$1" | awk '/Depends:/ { print $2 }') &&
            apt-get "${APT[@]}" download "$package" &&
            dpkg --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz-*' '*/drivers/virtio/*' '*/drivers/dax/*' \
                '*/net/9p/*' '*/kernel/fs/*' '*/virtio_blk.ko*' '*/dm-mod.ko*' '*/crc16.ko*' '*/crc32c_generic.ko*' &&
            mv boot/vmlinuz-* vmlinuz && rm ./*.deb &&
            find lib/modules/*/kernel/fs -type f \
                ! -regex '.*/\(9p/\|netfs/\|fscache/\|overlayfs/\|fuse/\|ext4/\|jbd2/\|mbcache\).*' -delete &&
            mv "$PWD" "$DEBIAN/kernel" || exit
    fi >&2
    echo "$DEBIAN/kernel"
)
