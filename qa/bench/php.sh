# shellcheck shell=bash
# Requests of 100 us in the command and in php-fpm behind nginx, and then a real library's work.
# shellcheck source=qa/support/php.sh
source "$ROOT/qa/support/php.sh"
need_root "to hold threads"
OUTERMOST=$PHP_MAIN

for mode in plain tracing; do
    php_options "$mode"
    install /dev/stdin "php-$mode" <<<"#!/bin/bash"$'\n'"exec $PHP ${OPTIONS[*]} \"\$@\""
    interpreter_figures "PHP, $mode" "./php-$mode" "$PHP_SCRIPTS/split.php"
done

throughput() {
    wrk -t1 -c1 -d1s "http://127.0.0.1:$PORT$page" | awk '/^Requests\/sec/ { print $2 }'
}

page='/index.php?turns=5000'
start_fpm tracing "$PHP_SCRIPTS"
load_fpm "$page"
record_target all.folded 8000
script_samples all.folded >fpm.folded
accuracy_figures "php-fpm, tracing" fpm.folded "$PHP_MAIN" "$PHP_SCRIPTS/split.calls" "${SPLIT[@]}"
kill "$LOAD"
cost_figure "php-fpm, tracing"
stop_fpm

page=/markdown.php
for mode in opcache tracing; do
    start_fpm "$mode" "$PHP_SCRIPTS" 'php_admin_value[extension] = '{mbstring,ctype}
    expect_contains "$(curl -sS "http://127.0.0.1:$PORT$page")" '<h1>'
    load_fpm "$page"
    record_target all.folded 8000
    script_samples all.folded >fpm.folded
    figure "php-fpm, $mode, CommonMark: whole language stacks" "$(whole_share fpm.folded "$PHP_MAIN")" % \
        at-least 98
    kill "$LOAD"
    cost_figure "php-fpm, $mode, CommonMark"
    stop_fpm
done
