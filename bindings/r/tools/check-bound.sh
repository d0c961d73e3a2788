#!/bin/sh
# check-bound.sh HEADER OBJECT...: fails unless the compiled glue calls every function of the C ABI, and the R
# code uses every line of src/functions.h.
set -eu
package=$(dirname "$0")/..
header=$1
shift

# Each is shorthand for something that R does through a more general function.
shorthands="dk_bags_count dk_bags_point_count dk_bags_dim dk_kernel_gaussian dk_options_set_number
dk_options_set_text dk_report_find"

declared=$(${CC:-cc} -E -P "$header" | grep -o 'dk_[a-z0-9_]*(' | tr -d '(' | sort -u)
called=$(nm -u "$@" | grep -o 'dk_[a-z0-9_]*$')
test -n "$declared"
status=0
for name in $declared; do
    # shellcheck disable=SC2086
    if ! printf '%s\n' $called $shorthands | grep -qx "$name"; then
        echo "$name is not bound in R. docs/maintainers/bindings.md says how to add it." >&2
        status=1
    fi
done

# R builds the names that end in _describe, _save and _load from the kind of handle.
for name in $(sed -n 's/^BIND(\([a-z0-9_]*\),.*/\1/p' "$package/src/functions.h" | grep -Ev '_(describe|save|load)$'); do
    if ! grep -q "^[^#]*\"$name\"" "$package"/R/*.R; then
        echo "dk_$name has a BIND line, but no R code calls it." >&2
        status=1
    fi
done
exit $status
