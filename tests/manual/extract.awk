# Prints a page's code blocks of one language as a program: awk -v language=r|julia|python|c|cpp -f extract.awk PAGE
#
# The blocks run in order, and each sees what the earlier ones made. Errors name the page's own line. In C and C++ they
# go into main(), after the prelude, and the opening fence may add one word:
#   file-scope   the block goes before main()
#   may-fail     a call in it may return an error

function emit(text) {
    if (outside) before = before text "\n"; else body = body text "\n"
}

BEGIN { compiled = language == "c" || language == "cpp" }

/^```/ {
    fenced = !fenced
    wanted = fenced && $1 == "```" language
    if (fenced && $1 !~ /^```(r|julia|python|c|cpp)$/ && tolower($1) ~ /^```(r|jl|julia|py|python|c|cpp|c\+\+)$/) {
        print FILENAME ":" FNR ": spell the language r, julia, python, c or cpp, or the block is not run" > "/dev/stderr"
        exit 1
    }
    if (!compiled) print ""
    if (compiled && wanted) {
        outside = $2 == "file-scope"
        may_fail += $2 == "may-fail"
        # A scope for each block lets it declare a name again.
        if (!outside) { emit("{"); closing = closing "}" }
        emit("#line " (FNR + 1) " \"" FILENAME "\"")
    }
    next
}

compiled && wanted { emit($0) }
!compiled { print wanted ? $0 : "" }

END {
    if (!compiled) exit
    printf "#include \"prelude.%s\"\n%s", language == "c" ? "h" : "hpp", before
    printf "int main(void) {\nprepare();\n%s%s\n", body, closing
    # The examples leave out the checks of each status, so one check stands for all.
    if (!may_fail) print "if (*dk_last_error()) return fprintf(stderr, \"%s\\n\", dk_last_error()), 1;"
    print "return 0;\n}"
}
