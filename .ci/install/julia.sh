# shellcheck shell=bash
# Julia 1.10, the oldest that the package supports, and 1.12. Debian 12 has none.
[ -x "$TOOLS/julia/bin/julia" ] || micromamba create -y -q -p "$TOOLS/julia" -c conda-forge julia=1.10.4
[ -x "$TOOLS/julia-1.12/bin/julia" ] || micromamba create -y -q -p "$TOOLS/julia-1.12" -c conda-forge julia=1.12.5
# Not on PATH, where those folders' other programs would shadow the system's.
export JULIA="$TOOLS/julia/bin/julia" JULIA_NEWEST="$TOOLS/julia-1.12/bin/julia"
