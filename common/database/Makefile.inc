noinst_LIBRARIES += common/database/libdatabase.a
common_database_libdatabase_a_SOURCES = common/database/activity.c common/database/activity.h \
	common/database/ancestor.h common/database/database.c common/database/database.h \
	common/database/database_calls.c common/database/database_calls.h \
	common/database/database_files.c common/database/database_format.c \
	common/database/database_format.h common/database/database_private.h \
	common/database/database_ranks.c common/database/database_values.c \
	common/database/database_walk.c common/database/database_walk.h \
	common/database/working_threads.c common/database/working_threads.h
