noinst_LIBRARIES += doctor/libdoctor.a
doctor_libdoctor_a_SOURCES = doctor/counters.c doctor/directories.c doctor/doctor.h \
	doctor/profiling.c doctor/report.c doctor/slurm.c
