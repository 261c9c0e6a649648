noinst_LIBRARIES += common/containers/libcontainers.a
common_containers_libcontainers_a_SOURCES = common/containers/intern.c \
	common/containers/intern.h common/containers/sorted.c common/containers/sorted.h
