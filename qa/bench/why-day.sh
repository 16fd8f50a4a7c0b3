# shellcheck shell=bash
# `why` and `timeline` on a day of DAY_CPUS (8) busy CPUs. The samples are invented as in day.sh, with
# a backup at random times; so is the metric, which has a value every 10 s.
export TZ=UTC

mapfile -t backups < <(awk 'BEGIN { for (t = 500; t < 86000; t += 600 + rand() * 3000) printf "%d+%d\n", t, 20 + rand() * 100 }')
invent-archive raw "${DAY_CPUS:-8}" 1440 "${backups[@]}"
pmlogextract raw day
rm raw.*
"$ROOT/qa/tools/invent-metric-archive.py" metrics 1440 "${backups[@]}"

# cpu_seconds OUTPUT COMMAND...: the median of three runs. It has one thread, and its files are cached.
cpu_seconds() {
    local times=()
    for _ in 1 2 3; do
        /usr/bin/time -f '%U + %S' -o used "${@:2}" >"$1" 2>log
        times+=("$(calculate "$(<used)")")
    done
    median "${times[@]}"
}

why=(pmflamegraph why -a day -a metrics --json 'disk.dev.write_bytes[sdb]')
figure "why: CPU time" "$(cpu_seconds answer "${why[@]}")" s at-most 5
expect_equal "$(jq -c '[.causes[].function]' answer)" '["back_up_table"]'
measure_on_one_core 1 answer "${why[@]}"
figure "why: elapsed time" "$(calculate "$MS / 1000")" s at-most 5
figure "why: memory" "$MB" MB
figure "why, with a graph: CPU time" "$(cpu_seconds answer "${why[@]}" -o why.svg)" s
figure "timeline: CPU time" "$(cpu_seconds answer pmflamegraph timeline -a day --json)" s
xz -0 --block-size=10MiB day.0
figure "why, once xz has compressed the day: CPU time" "$(cpu_seconds answer "${why[@]}")" s
