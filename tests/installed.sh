#!/usr/bin/env bash
# Installs cotan in a scratch folder, and builds the README's program against each library through pkg-config.
set -euo pipefail
build=$1 source=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

meson install -C "$build" --no-rebuild --quiet --destdir "$scratch/root"
libraries=$(dirname "$(find "$scratch/root" -name libcotan.a)")
flags() { PKG_CONFIG_SYSROOT_DIR=$scratch/root PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config "$@" cotan; }

foreign=$(nm --defined-only --extern-only "$libraries/libcotan.a" "$libraries/libcotan.so" | awk 'NF == 3 && $3 !~ /^ct_/')
if [ -n "$foreign" ]; then
    echo "symbols without the ct_ prefix: $foreign"
    exit 1
fi

awk '/^```$/ { inside = 0 } inside; /^```c$/ { inside = 1 }' "$source/README.md" >program.c
read -ra shared <<<"$(flags --cflags --libs)"
"${CC:-cc}" -Wall -Wextra -Werror program.c "${shared[@]}" -o shared
test "$(LD_LIBRARY_PATH=$libraries ./shared)" = "[ 2. -1.  3.]"

rm "$libraries"/libcotan.so*
read -ra static <<<"$(flags --static --cflags --libs)"
"${CC:-cc}" program.c "${static[@]}" -o static
test "$(./static)" = "[ 2. -1.  3.]"
