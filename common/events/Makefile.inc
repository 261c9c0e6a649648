noinst_LIBRARIES += common/events/libevents.a
common_events_libevents_a_SOURCES = common/events/events.c common/events/events.h \
	common/events/events_eintr.c common/events/events_probe.c common/events/perf_event.h

if HAVE_PAPI
pkglibexec_PROGRAMS += profile-hpc-papi
profile_hpc_papi_SOURCES = common/events/papi_helper.c
profile_hpc_papi_CFLAGS = $(AM_CFLAGS) $(PAPI_CFLAGS)
profile_hpc_papi_LDADD = $(PAPI_LIBS) -ldl
endif
