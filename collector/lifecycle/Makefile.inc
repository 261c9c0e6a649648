collector_lifecycle_sources = collector/lifecycle/child_environment.c \
	collector/lifecycle/child_environment.h collector/lifecycle/control.c collector/lifecycle/exec.c \
	collector/lifecycle/exec.h collector/lifecycle/fork.c collector/lifecycle/fork.h \
	collector/lifecycle/libc_threads.c collector/lifecycle/memory_lock.c \
	collector/lifecycle/memory_lock.h collector/lifecycle/process_start.c \
	collector/lifecycle/process_start.h collector/lifecycle/process_stop.c \
	collector/lifecycle/process_stop.h collector/lifecycle/program_stack.c \
	collector/lifecycle/program_stack.h collector/lifecycle/seccomp.c collector/lifecycle/seccomp.h \
	collector/lifecycle/set_id.c collector/lifecycle/signal_actions.c collector/lifecycle/spawn.c \
	collector/lifecycle/system_call.c collector/lifecycle/thread_create.c \
	collector/lifecycle/thread_life.c collector/lifecycle/thread_life.h

# A static executable has no use for these.
collector_lifecycle_preloaded_sources = collector/lifecycle/adapter_start.c \
	collector/lifecycle/dlclose.c
