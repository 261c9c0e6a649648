noinst_LIBRARIES += exchange/hpctoolkit/libhpctoolkit.a
exchange_hpctoolkit_libhpctoolkit_a_SOURCES = exchange/hpctoolkit/export.c \
	exchange/hpctoolkit/export.h exchange/hpctoolkit/export_columns.c \
	exchange/hpctoolkit/export_meta.c exchange/hpctoolkit/export_metrics.c \
	exchange/hpctoolkit/export_rows.c exchange/hpctoolkit/hpctoolkit.h exchange/hpctoolkit/import.c \
	exchange/hpctoolkit/import.h exchange/hpctoolkit/import_streams.c \
	exchange/hpctoolkit/import_tree.c exchange/hpctoolkit/import_values.c exchange/hpctoolkit/read.c \
	exchange/hpctoolkit/read.h
