noinst_LIBRARIES += pipeline/session/libsession.a
pipeline_session_libsession_a_SOURCES = pipeline/session/batch_script.c \
	pipeline/session/batch_script.h pipeline/session/completion.c pipeline/session/completion.h \
	pipeline/session/describe.c pipeline/session/describe.h pipeline/session/injection.c \
	pipeline/session/injection.h pipeline/session/launcher.c pipeline/session/launcher.h \
	pipeline/session/memory_policy.c pipeline/session/memory_policy.h \
	pipeline/session/result_dir.c pipeline/session/result_dir.h pipeline/session/result_name.c \
	pipeline/session/result_name.h pipeline/session/run.h pipeline/session/session.c \
	pipeline/session/session.h pipeline/session/session_locks.c pipeline/session/session_state.c \
	pipeline/session/session_state.h pipeline/session/variable.h
