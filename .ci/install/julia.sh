# shellcheck shell=bash
# Julia 1.10, the oldest that the package supports. Debian 12 has none.
[ -x "$TOOLS/julia/bin/julia" ] || micromamba create -y -q -p "$TOOLS/julia" -c conda-forge julia=1.10.4
# Not on PATH, where that folder's other programs would shadow the system's.
export JULIA="$TOOLS/julia/bin/julia"
