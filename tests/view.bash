# What the tests of report and view share.
# shellcheck shell=bash

# Makes hostile/ and hostile.zip, of a program with markup in its name, its arguments, its functions'
# names, its source and its source's name. Then removes the program and the source.
measure_hostile_program() {
    local source='<img src=x onerror=alert(1)>&.c' program='./<b>bold'
    cp "$SOURCE/tests/view/programs/hostile_main.c" "$source"
    touch -d '1 hour ago' "$source"
    cc -O2 -c "$SOURCE/tests/view/programs/hostile.c"
    cc -O2 -g -I"$SOURCE/tests/view/programs" -o "$program" "$source" hostile.o
    profile-hpc run -o hostile -- "$program" '<script>alert(1)</script>' $'\e[2J'
    rm "$source" "$program" hostile.o
}
