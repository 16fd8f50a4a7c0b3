# shellcheck shell=bash
# Builds against the oldest libraries that are supported, and without those that are optional.

# build TARGET... [VARIABLE=VALUE]...: here, without optimizing, which would only take time.
build() { make -s -j2 -C "$ROOT" BUILD="$PWD/build" CFLAGS=-O0 HARDENING=-fPIE "$@"; }

# RHEL 9 has libcurl 7.76 and RHEL 8 has Nettle 3.4.
test_the_s3_store_works_with_libcurl_7_76_and_nettle_3_4() {
    curl=$("$ROOT/qa/conda-prefix" libcurl=7.76)
    nettle=$("$ROOT/qa/conda-prefix" nettle=3.4)
    # Their prefixes have other libraries too.
    mkdir include lib
    ln -s "$curl/include/curl" "$nettle/include/nettle" include
    ln -s "$curl/lib/libcurl.so" "$nettle/lib/libnettle.so" lib
    build "$PWD"/build/bin/{flamegraph-uploader,pmdaflamegraph} CPPFLAGS="-I$PWD/include" \
        LDFLAGS="-L$PWD/lib -Wl,-rpath,$curl/lib:$nettle/lib"
    expect_contains "$(ldd build/bin/flamegraph-uploader)" "$curl/lib/libcurl.so.4"
    expect_contains "$(ldd build/bin/pmdaflamegraph)" "$nettle/lib/libnettle.so.6"
    cp -n "$BUILT"/bin/* build/bin || true
    cp -r "$BUILT/tools" build
    BUILD=$PWD/build "$ROOT/qa/run" "$ROOT/qa/system/s3-roles.sh" "$ROOT/qa/system/s3-faults.sh:each_refusal"
}

test_without_libcurl_all_but_the_s3_store_is_built() {
    mkdir -p include/curl
    echo '#error there is no libcurl' >include/curl/curl.h
    plan=$(build --dry-run install DESTDIR="$PWD/root" CPPFLAGS="-I$PWD/include")
    expect_contains "$plan" "Built without S3"
    expect_contains "$plan" /bin/pmflamegraph
    expect_lacks "$plan" uploader/
    expect_lacks "$plan" -lcurl
    expect_no_output find "$ROOT"/{cli,helper,lib,monitor,pmda,publisher} -name '*.[ch]' -exec sed -n '/<curl\//p' {} +

    cp "$BUILT/bin/pmdaflamegraph" .
    printf '[store]\ntype = s3\n[s3]\nbucket = b\n' >s3.conf
    expect_failure 2 "is built only with libcurl" ./pmdaflamegraph --check -c s3.conf
}
