# Usage: COMMAND --help | awk -f options.awk - PAGE
# Copies the page, with the command's options in place of the line %OPTIONS%.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return text
}

function option(text) {
    options = options ".TP\n\\fB" escaped(text) "\\fR\n"
}

function meaning(text) {
    sub(/^ +/, "", text)
    options = options "\\&" escaped(text) "\n"
}

# An option's meaning follows on its line, after a gap, or on lines that are indented further.
NR == FNR {
    if ($0 ~ /^  [^ ]/) {
        line = substr($0, 3)
        gap = index(line, "  ")
        option(gap ? substr(line, 1, gap - 1) : line)
        if (gap)
            meaning(substr(line, gap))
    } else if ($0 ~ /^   / && options != "") {
        meaning($0)
    }
    next
}

$0 == "%OPTIONS%" {
    printf "%s", options
    next
}

{ print }

END { exit options == "" }
