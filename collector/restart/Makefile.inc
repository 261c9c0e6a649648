collector_restart_sources = collector/restart/blocking_calls.c \
	collector/restart/blocking_calls.h collector/restart/call_number_x86_64.c \
	collector/restart/call_number_x86_64.h collector/restart/instruction_x86_64.c \
	collector/restart/instruction_x86_64.h collector/restart/restart.c collector/restart/restart.h \
	collector/restart/restart_risc.c collector/restart/restart_x86_64.c
