collector_base_sources = collector/base/arch.c collector/base/arch.h \
	collector/base/arch_aarch64.h collector/base/arch_ppc64le.h collector/base/arch_x86_64.h \
	collector/base/hash_map.c collector/base/hash_map.h collector/base/libc.h \
	collector/base/linkage.h collector/base/lock.c collector/base/lock.h collector/base/pages.c \
	collector/base/pages.h collector/base/private_fds.c collector/base/private_fds.h \
	collector/base/proc_maps.c collector/base/proc_maps.h collector/base/raw_signals.c \
	collector/base/raw_signals.h collector/base/safe_read.c collector/base/safe_read.h

# A static executable has no use for these.
collector_base_preloaded_sources = collector/base/libc_bind.c collector/base/portable.h \
	collector/base/versions.h
