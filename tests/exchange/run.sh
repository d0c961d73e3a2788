#!/usr/bin/env bash
# run.sh LANGUAGE COMMAND [LANGUAGE COMMAND]...
# Models saved in each language must predict in every language, to the last bit, what they did before saving.
#
# `COMMAND fit FOLDER` fits a classifier with an encoder and a regression to train.txt, and saves them in FOLDER.
# `COMMAND load FOLDER` loads them. Both print, for each bag of test.txt, its class, the probability of the
# second class, and its age. The two tables lie beside FOLDER. Each language has its own seed, so the models differ.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# table SEED BAGS FEATURE...: interleaved rows, text that is not ASCII, and values that every parser reads exactly.
table() {
    awk -v state="$1" -v bags="$2" -v order="$3 $4 $5" 'BEGIN {
        print "bag status age " order
        split(order, features)
        for (row = 0; row < 30 * bags; row++) {
            bag = row % bags
            shift["CD4"] = bag % 2; shift["CD8"] = bag % 3
            printf "Zoë-%d %s %d", bag, bag % 2 ? "malade" : "guéri", 20 + 15 * (bag % 3)
            for (column = 1; column <= 3; column++) {
                state = state * 16807 % 2147483647
                printf " %.8f", shift[features[column]] + state % 256 / 256
            }
            print ""
        }
    }'
}
table 1 18 CD4 CD8 CD19 >"$work/train.txt"
table 2 4 CD19 CD8 CD4 >"$work/test.txt"

declare -A commands
while (($#)); do
    commands[$1]=$2
    shift 2
done

passed=0 failed=0
check() {
    if "${@:2}"; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "failed: $1" >&2; fi
}
run() { eval "${commands[$1]} $2 \"\$work/$3\""; }
predicts_the_same() { run "$1" load "$2" | diff "$work/$2/expected" -; }
is_right() {
    awk '{ right += $1 == (NR % 2 ? "guéri" : "malade") && ($2 > 0.5) == (NR % 2 == 0) && ($3 - 20 - 15 * ((NR - 1) % 3))^2 < 25 }
        END { exit !(right == 4 && NR == 4) }' "$1"
}

for writer in "${!commands[@]}"; do
    mkdir "$work/$writer"
    run "$writer" fit "$writer" >"$work/$writer/expected"
    check "the models of $writer predict the truth" is_right "$work/$writer/expected"
    for reader in "${!commands[@]}"; do
        check "saved in $writer, loaded in $reader" predicts_the_same "$reader" "$writer"
    done
done
echo "exchange between ${!commands[*]}: $passed passed, $failed failed"
((failed == 0))
