#!/usr/bin/env bash
# usage: examples.sh FOLDER TEXT
# Runs the language models in FOLDER briefly: each learns, and a resumed run writes what an unbroken one does.
set -euo pipefail
examples=$(realpath "$1")
text=$(realpath "$2")
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

for model in lstm gpt; do
    if [ ! -x "$examples/$model" ]; then
        echo "SKIPPED: the $model example was not built"
        continue
    fi
    run=("$examples/$model" --width 32 --layers 1 --batch 4 --steps 300 --sample 30 "$text")
    "${run[@]}" --help | grep -q -- --device
    "${run[@]}" --metrics whole.csv --curve whole.svg | sed -n '/^The /,$p' >whole.txt
    awk -F, 'NR == 2 { first = $2 } END { exit !($2 < first - 1.5) }' whole.csv

    "${run[@]}" --checkpoint "$model" >/dev/null &
    while [ ! -f "$model" ] && kill -0 $!; do sleep 0.005; done
    kill -KILL $! 2>/dev/null || true
    wait
    "${run[@]}" --checkpoint "$model" --metrics resumed.csv >log
    grep -q '^resumed at step' log
    sed -n '/^The /,$p' log | cmp - whole.txt
    cmp resumed.csv whole.csv
done
