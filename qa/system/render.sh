# shellcheck shell=bash
# `pmflamegraph render`: flamegraph.pl's options, and the picture that needs no script.

STACKS=$'main;read 25\nmain;sort;compare 60\nmain;sort 15'

# draw STACKS OPTION...: leaves graph.svg, which is well-formed and pure ASCII.
draw() {
    pmflamegraph render "${@:2}" <<<"$1" >graph.svg
    xmllint --noout graph.svg
    ! LC_ALL=C grep -q $'[^\t -~]' graph.svg || fail "the graph is not pure ASCII"
}

# The value of an XPath, in which `svg:name` stands for an element.
query() {
    xmllint --xpath "string($(sed -E 's/svg:([a-zA-Z]+)/*[local-name()="\1"]/g' <<<"$1"))" graph.svg
}

# frame NAME PATH: the value at PATH in the first frame of that name.
frame() {
    query "//*[starts-with(svg:title, '$1 (')]/$2"
}

# hue NAME: the brightest of red, green and blue in the frame, and any that come near it.
hue() {
    frame "$1" svg:rect/@fill | awk -F '[(,)]' '{
        top = $2 > $3 ? $2 : $3; top = top > $4 ? top : $4
        for (i = 2; i <= 4; i++) if ($i > top - 12) printf "%s", substr("rgb", i - 1, 1) }'
}

test_frames_have_their_counts_places_and_labels() {
    draw "$STACKS"
    expect_equal "$(frame all svg:title)" "all (100 samples, 100%)"
    expect_equal "$(frame compare svg:title)" "compare (60 samples, 60.00%)"
    expect_equal "$(frame compare svg:rect/@x) $(frame compare svg:rect/@width)" "482.0 708.0"
    expect_equal "$(frame compare svg:text)" compare
    expect_equal "$(query '//*[@id="title"]')" "Flame Graph"
    pmflamegraph render <<<"$STACKS" | cmp - graph.svg

    draw $'job;read 1.5\njob;sort 0.25\njob;write 3\njob;a_name_that_is_far_too_long 0.25'
    expect_equal "$(frame sort svg:title)" "sort (0.25 samples, 5.00%)"
    expect_equal "$(frame a_name_that_is_far_too_long svg:text)" "a_nam.."
}

test_words_and_sizes_follow_their_options() {
    draw "$STACKS" --title 'A & B' --subtitle '<two>' --notes 'a --- b-' --countname bytes \
        --width 620 --height 30 --fonttype 'Fira "Sans"' --fontsize 20 --fontwidth 2 \
        --total 200 --factor 1000
    expect_equal "$(query '//*[@id="title"]')/$(query '//*[@id="subtitle"]')" 'A & B/<two>'
    expect_contains "$(query '/comment()[2]')" "NOTES: a "
    expect_equal "$(frame all svg:title)" "all (200,000 bytes, 100%)"
    expect_equal "$(frame compare svg:title)" "compare (60,000 bytes, 30.00%)"
    expect_equal "$(frame compare svg:rect/@width) $(frame compare svg:rect/@height)" "180.0 29.0"
    expect_equal "$(frame compare svg:text)" "co.."
    expect_equal "$(query //@font-family) $(query //@font-size)" 'Fira "Sans" 20'
    expect_contains "$(draw "$STACKS" --total 5 2>&1)" "--total is ignored"
    expect_equal "$(frame all svg:title)" "all (100 samples, 100%)"
}

test_minwidth_leaves_frames_out_but_not_their_weight() {
    local width
    for width in 30% 300; do
        draw "$STACKS" --minwidth "$width"
        expect_no_output frame read svg:title
        expect_equal "$(frame main svg:title) $(frame sort svg:rect/@x)" \
            "main (100 samples, 100.00%) 305.0"
    done
    draw $'a 1000000\nb 1' --minwidth 0
    expect_equal "$(frame b svg:title)" "b (1 samples, 0.00%)"
}

test_inverted_reverse_and_flamechart() {
    draw "$STACKS" --inverted
    expect_equal "$(query '//*[@id="title"]')" "Icicle Graph"
    expect_between "$(frame all svg:rect/@y)" 0 "$(frame main svg:rect/@y)"
    draw $'a;leaf 1\nb;leaf 2\nb 1' --reverse
    expect_equal "$(frame leaf svg:title)" "leaf (3 samples, 75.00%)"
    draw $'z;y 1\na 1\nz;y 1\nz 1' --flamechart
    expect_equal "$(grep -o '<title>[a-z]* ([0-9]*' graph.svg | cut -c8- | paste -sd ' ')" \
        "all (4 z (1 y (1 a (1 z (2 y (1"
    draw $'a;x 1\nb;x 1\nb 1' --flamechart --reverse
    expect_equal "$(frame x svg:title)" "x (2 samples, 66.67%)"
}

test_options_may_be_spelled_as_for_flamegraph_pl() {
    draw "$STACKS" --colors java --hash --title=-x --inverted --width 900
    mv graph.svg wanted.svg
    draw "$STACKS" --color=java -hash -ti -x +inv --W=900
    cmp graph.svg wanted.svg
    # --in and --re stay flamegraph.pl's, though --inline and --range exist.
    echo "$STACKS" >stacks
    pmflamegraph render stacks --Col JAVA --ha -TITLE=-x --in -w 900 -oother.svg
    cmp other.svg wanted.svg
    expect_contains "$(pmflamegraph render -hel)" "--flamechart"
    expect_failure 2 "could be --countname, --colors, --cp" pmflamegraph render --c stacks
    expect_failure 2 "did you mean --colors?" pmflamegraph render -colours=hot stacks
}

test_wrong_values_are_refused_with_the_remedy() {
    echo "$STACKS" >stacks
    expect_failure 2 "use one of mixed, " pmflamegraph render --colors pink stacks
    expect_failure 2 "#rrggbb" pmflamegraph render --bgcolors '#12' stacks
    expect_failure 2 "--width needs a number from 50" pmflamegraph render --width nan stacks
    expect_failure 2 "--minwidth needs a number" pmflamegraph render --minwidth 5%% stacks
    expect_failure 2 "--factor needs a number above 0" pmflamegraph render --factor 0 stacks
    expect_failure 2 "iconv -l" pmflamegraph render --encoding klingon stacks
    expect_failure 2 "end its name with one of .svg" pmflamegraph render -o graph.png stacks
    expect_failure 1 "No space left" pmflamegraph render --format svg -o /dev/full stacks
}

test_a_failed_write_leaves_the_old_file() {
    echo "$STACKS" >stacks
    echo old >graph.svg
    (
        trap '' XFSZ
        ulimit -f 8
        expect_failure 1 "graph.svg" pmflamegraph render -o graph.svg stacks
    )
    expect_equal "$(cat graph.svg) $(find . -type f | wc -l)" "old 2"
}

test_palettes_have_their_hues() {
    local case
    for case in hot:r mem:g io:b wakeup:gb red:r green:g blue:b aqua:gb yellow:rg purple:rb orange:r; do
        draw "$STACKS" --colors "${case%:*}"
        expect_equal "$(hue sort)" "${case#*:}" "the hue of ${case%:*}"
    done
    draw 'c;A::b;org/x/Y.z;jit_[j];small_[i];sys_[k];-;-- 1' --colors java
    expect_equal "$(hue c) $(hue A::b) $(hue org/x/Y.z) $(hue jit) $(hue small)" "r rg g g gb"
    expect_contains "$(frame sys svg:rect/@fill)" ",0)"
    expect_equal "$(frame - svg:rect/@fill) $(frame -- svg:rect/@fill)" \
        "rgb(200,200,200) rgb(160,160,160)"
    draw 'f /a/b.js:1;Builtin:x;v8::run 1' --colors js
    expect_equal "$(hue 'f /a/b.js:1') $(hue Builtin:x) $(hue v8::run)" "g gb rg"
    draw 'Perl_run;c 1' --colors perl
    expect_equal "$(hue Perl_run) $(hue c)" "g r"
    draw 'wait;--;wake_[w] 1' --colors chain --bgcolors '#102030'
    expect_equal "$(hue wait) $(hue wake) $(query //@stop-color)" "b gb #102030"
    draw 'c;lua_[j];sys_[k] 1'
    expect_equal "$(hue c) $(hue lua) $(hue sys)" "r g b"
    expect_contains "$(query '//*[@id="picture"]')" kernel
}

test_hash_shades_by_the_start_of_a_name_and_random_varies() {
    draw 'connection_read;connection_write 1' --hash
    expect_equal "$(frame connection_read svg:rect/@fill)" "$(frame connection_write svg:rect/@fill)"
    [[ $(seq -f 'f%g 1' 20 | pmflamegraph render --random) != \
        "$(seq -f 'f%g 1' 20 | pmflamegraph render --random)" ]] || fail "--random repeats itself"
}

test_cp_shows_what_is_new_on_a_broken_system() {
    draw 'main;operator->;sys_[k] 1' --cp
    local kept
    kept=$(frame 'operator->' svg:rect/@fill)
    grep -qxF "operator->->$kept" palette.map
    draw 'main;operator->;spin 1' --cp --colors mem
    expect_equal "$(frame 'operator->' svg:rect/@fill) $(hue spin)" "$kept g"
    expect_equal "$(sed 's/->rgb([0-9,]*)$//' palette.map | paste -sd ' ')" \
        " main operator-> spin sys_[k]"

    printf '\xef\xbb\xbfmain->rgb(1, 2, 3)\r\n\r\nspin->#0a0b0c' >palette.map
    draw 'main;spin 1' --cp
    expect_equal "$(frame main svg:rect/@fill) $(frame spin svg:rect/@fill)" \
        "rgb(1,2,3) rgb(10,11,12)"
    printf 'a->rgb(1,2,3)\nb=red\n' | tee palette.map >before
    expect_failure 2 "palette.map, line 2" pmflamegraph render --cp <<<"$STACKS"
    cmp palette.map before
}

test_nameattr_adds_links_and_attributes() {
    printf 'read\thref=doc?a=1&b=2\nsort\tclass=k\tg_extra=opacity="0.5" data-x='\''&lt;'\''\n' >names
    printf 'main\ttitle=Entry (all of it)\n' >>names
    draw "$STACKS" --nameattr names
    expect_equal "$(frame read '@*[local-name()="href"]') $(frame read @target)" "doc?a=1&b=2 _top"
    expect_equal "$(frame sort @class) $(frame sort @opacity) $(frame sort @data-x)" "k 0.5 <"
    expect_equal "$(frame Entry svg:text)" main
    printf 'read\tg_extra=><script/>\n' >names
    expect_failure 2 "names, line 1" pmflamegraph render --nameattr names <<<"$STACKS"
}

test_any_bytes_in_names_give_well_formed_text() {
    draw $'a<b>&"\']]>;bell\a;caf\xc3\xa9;bad\xff;\xef\xbf\xbe 1' --title $'\x01]]>\xff'
    expect_contains "$(query '//*[@id="frames"]')" $'a<b>&"\']]> (1'
    expect_equal "$(frame café svg:text) $(frame bad� svg:text) $(frame bell� svg:text)" \
        "café bad� bell�"
    draw $'caf\xe9 1' --encoding=ISO-8859-1 --title=Größe
    expect_contains "$(head -n 1 graph.svg)" 'encoding="ISO-8859-1"'
    expect_equal "$(frame café svg:text) $(query '//*[@id="title"]')" "café Größe"
    draw $'\x93\xfa\x96\x7b 1' --encoding=Shift_JIS
    expect_equal "$(frame 日本 svg:text)" 日本
}

test_two_columns_give_a_differential_graph() {
    local stacks=$'main;more 10 20\nmain;less 20 5\nmain 3 3'
    draw "$stacks"
    expect_equal "$(frame more svg:title)" "more (20 samples, 71.43%; +35.71%)"
    expect_equal "$(frame less svg:title)" "less (5 samples, 17.86%; -53.57%)"
    expect_equal "$(hue more) $(hue less) $(hue main)" "r b rgb"
    draw "$stacks" --negate
    expect_equal "$(hue more) $(hue less)" "b r"
    draw "$stacks" --reverse
    expect_equal "$(frame less svg:title)" "less (5 samples, 17.86%; -53.57%)"
    draw 'main;gone 5 0'
    expect_equal "$(frame gone svg:title)" "gone (0 samples, 0.00%; -100.00%)"
}
