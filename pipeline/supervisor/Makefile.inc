noinst_LIBRARIES += pipeline/supervisor/libsupervisor.a
pipeline_supervisor_libsupervisor_a_SOURCES = pipeline/supervisor/epilog.c \
	pipeline/supervisor/epilog.h pipeline/supervisor/signal_relay.c \
	pipeline/supervisor/signal_relay.h pipeline/supervisor/stop_monitor.c \
	pipeline/supervisor/stop_monitor.h pipeline/supervisor/supervisor.c \
	pipeline/supervisor/supervisor.h pipeline/supervisor/watchdog.c pipeline/supervisor/watchdog.h
