profile_hpc_SOURCES += cli/collect.c cli/run.c cli/step.c spank/contract.h $(supervisor_sources)
supervisor_sources = \
	pipeline/supervisor/binaries.c pipeline/supervisor/binaries.h \
	pipeline/supervisor/checkpoint.c pipeline/supervisor/checkpoint.h \
	pipeline/supervisor/counted.c pipeline/supervisor/counted.h \
	pipeline/supervisor/describe.c pipeline/supervisor/describe.h \
	pipeline/supervisor/destination.c pipeline/supervisor/destination.h \
	pipeline/supervisor/epilog.c pipeline/supervisor/epilog.h \
	pipeline/supervisor/fuse_probe.c pipeline/supervisor/fuse_probe.h \
	pipeline/supervisor/injection.c pipeline/supervisor/injection.h \
	pipeline/supervisor/launcher.c pipeline/supervisor/launcher.h \
	pipeline/supervisor/leftovers.c pipeline/supervisor/leftovers.h \
	pipeline/supervisor/preload.c pipeline/supervisor/preload.h \
	pipeline/supervisor/procfs.c pipeline/supervisor/procfs.h \
	pipeline/supervisor/relay.c pipeline/supervisor/relay.h \
	pipeline/supervisor/script.c pipeline/supervisor/script.h \
	pipeline/supervisor/station.c pipeline/supervisor/station.h \
	pipeline/supervisor/station_locks.c \
	pipeline/supervisor/stop_monitor.c pipeline/supervisor/stop_monitor.h \
	pipeline/supervisor/supervisor.c pipeline/supervisor/supervisor.h \
	pipeline/supervisor/system.c pipeline/supervisor/system.h \
	pipeline/supervisor/unprofiled.c pipeline/supervisor/unprofiled.h \
	pipeline/supervisor/watch.c pipeline/supervisor/watch.h \
	pipeline/supervisor/watchdog.c pipeline/supervisor/watchdog.h \
	pipeline/supervisor/writer.c pipeline/supervisor/writer.h
