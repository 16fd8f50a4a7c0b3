# shellcheck shell=bash
# The exports, each read by the program that it is for.

write_stacks() {
    printf '%s\n' 'app;main;"quoted\é" 5' 'app;main;walk (tree.c:12)_[i] 10' \
        'app;main;walk (tree.c:12)_[i];walk (tree.c:12)_[i];sys_[k] 25' >stacks.folded
}

pprof() {
    HOME=$PWD go tool pprof -symbolize=none "$@"
}

test_pprof_reads_the_export() {
    write_stacks
    pmflamegraph render stacks.folded -o out.pb.gz
    local table
    table=$(pprof -top -lines out.pb.gz | tr -s ' ')
    expect_contains "$table" "of 40 total"
    expect_contains "$table" "10 25.00% 87.50% 35 87.50% walk tree.c:12"
    expect_lacks "$table" pmflamegraph
    # What pprof writes again is still ours.
    pprof -proto -output again.pb.gz out.pb.gz
    pmflamegraph fold again.pb.gz | cmp - stacks.folded
}

test_pprof_keeps_names_and_files_that_have_brackets() {
    printf '%s\n' 'app;<A as Drop>::drop 1' 'app;<B as Drop>::drop 2' 'app;f (/opt/app (v2)/a.py:3)_[j] 4' >stacks.folded
    pmflamegraph render stacks.folded -o out.pb.gz
    local table
    table=$(HOME=$PWD go tool pprof -top -lines out.pb.gz 2>/dev/null)
    for text in '<A as Drop>::drop' '<B as Drop>::drop' 'f /opt/app (v2)/a.py:3'; do expect_contains "$table" "$text"; done
    pmflamegraph fold out.pb.gz | cmp - stacks.folded
}

test_profiles_of_go_programs_are_read_as_pprof_reads_them() {
    cat >main.go <<'GO'
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

//go:noinline
func hoard() { kept = append(kept, make([]byte, 1<<20)) }

//go:noinline
func spin() {
	var usage syscall.Rusage
	for usage.Utime.Nano()+usage.Stime.Nano() < 3e8 {
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	pprof.Do(context.Background(), pprof.Labels("tenant", "acme"), func(context.Context) { spin() })
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
GO
    HOME=$PWD CGO_ENABLED=0 GOPROXY=off go run main.go
    pmflamegraph fold cpu.pprof >cpu.folded
    expect_contains "$(pprof -top -sample_index=samples cpu.pprof)" \
        "of $(folded_count cpu.folded) total"
    expect_share cpu.folded '^runtime.main;main.main;.*;main.spin' 50 100
    pmflamegraph render cpu.pprof -o labelled.pb.gz
    expect_contains "$(pprof -tags labelled.pb.gz)" acme
    pmflamegraph fold --group-by tenant labelled.pb.gz >tenants.folded
    expect_share tenants.folded '^\[tenant acme\];' 50 100
    expect_equal "$(pmflamegraph render --format json cpu.pprof | jq -c '[.kind, .hz]')" '["cpu",100]'

    expect_contains "$(pmflamegraph render -o heap.json heap.pprof 2>&1)" "alloc_objects"
    expect_contains "$(pprof -top -unit=B heap.pprof)" "of $(jq .total heap.json)B total"
    expect_equal "$(jq -r .count_name heap.json)" bytes
    pmflamegraph fold --event-filter inuse_objects heap.pprof >objects.folded
    expect_equal "$(folded_count objects.folded 'main.hoard$')" 2
    expect_failure 2 "measures something else" pmflamegraph fold cpu.pprof heap.pprof
}

test_speedscope_export_follows_its_schema() {
    write_stacks
    pmflamegraph render stacks.folded -o out.speedscope.json
    pmflamegraph render stacks.folded --drop app -o empty.speedscope.json
    node "$ROOT/qa/browser/speedscope.js" out.speedscope.json empty.speedscope.json
    jq -r '.shared.frames as $frames | .profiles[0] | [.samples, .weights] | transpose[]
        | "\(.[0] | map($frames[.].name) | join(";")) \(.[1])"' out.speedscope.json |
        cmp - stacks.folded
    expect_equal "$(jq -c '.shared.frames[] | select(.file) | [.file, .line]' out.speedscope.json)" \
        '["tree.c",12]'
}

test_json_has_every_stack_and_its_fields() {
    write_stacks
    echo 'not a stack' | cat stacks.folded - | pmflamegraph render -o out.json
    jq -r '.stacks[] | "\(.frames | join(";")) \(.count)"' out.json | cmp - stacks.folded
    expect_equal "$(jq -r 'keys_unsorted | join(" ")' out.json)" "format version job name title \
host target kind count_name unit weight_per_count start end hz quality latency notes total stacks"
    expect_equal "$(jq -c '[.version, .total, (.notes | length)]' out.json)" "[1,40,1]"
}

test_the_table_counts_recursion_once() {
    write_stacks
    expect_equal "$(pmflamegraph render --format top stacks.folded | head -n 3)" \
        "  self%   self   total%  total  function
 62.50%     25   62.50%     25  sys_[k]
 25.00%     10   87.50%     35  walk (tree.c:12)_[i]"
}
