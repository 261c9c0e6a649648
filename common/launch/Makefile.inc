noinst_LIBRARIES += common/launch/liblaunch.a
common_launch_liblaunch_a_SOURCES = common/launch/contract.h common/launch/fork_program.h \
	common/launch/helper_environment.c common/launch/helper_environment.h common/launch/preload.c \
	common/launch/preload.h common/launch/preload_list.h
