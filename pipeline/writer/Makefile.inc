noinst_LIBRARIES += pipeline/writer/libwriter.a
pipeline_writer_libwriter_a_SOURCES = pipeline/writer/binaries.c pipeline/writer/binaries.h \
	pipeline/writer/checkpoint.c pipeline/writer/checkpoint.h pipeline/writer/counters.c \
	pipeline/writer/counters.h pipeline/writer/diagnose.c pipeline/writer/diagnose.h \
	pipeline/writer/fuse_probe.c pipeline/writer/fuse_probe.h pipeline/writer/proc_poll.c \
	pipeline/writer/proc_poll.h pipeline/writer/recover.c pipeline/writer/recover.h \
	pipeline/writer/writer.c pipeline/writer/writer.h
