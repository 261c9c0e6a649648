# Reads a source file, and then what `scopes BINARY ADDRESSES` printed. For each address whose line
# has "@word" in a comment, prints the functions, inlined calls and loops around it, and the word.
# Loops go by the words of their own lines. With -v facts=1, the innermost loop's facts follow.
BEGIN { FS = "\t" }
NR == FNR {
    if (match($0, /@[a-z]+/)) word[FNR] = substr($0, RSTART + 1, RLENGTH - 1)
    next
}
{ here = $4 in word ? word[$4] : "" }
$1 == "function" { path = $2; loop = "" }
$1 == "inline" { path = path " > " $2 }
$1 == "loop" { path = path " > loop" (here ? " " here : ""); loop = $6; head = here }
$1 != "" { last = $1 == "line" && !(loop && here == head) ? here : "" }
$1 == "" && last { print path ": " (facts ? loop : last) }
