noinst_LIBRARIES += bench/generator/libgenerator.a
bench_generator_libgenerator_a_SOURCES = bench/generator/counts.c bench/generator/counts.h \
	bench/generator/generate.c bench/generator/generate.h bench/generator/program.c \
	bench/generator/program.h
noinst_PROGRAMS = bench/generate
bench_generate_SOURCES = bench/generator/main.c
bench_generate_LDADD = bench/generator/libgenerator.a $(tools_libraries)
