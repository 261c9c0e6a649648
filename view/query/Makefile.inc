noinst_LIBRARIES += view/query/libquery.a
view_query_libquery_a_SOURCES = view/query/calls.c view/query/calls.h view/query/clocks.c \
	view/query/clocks.h view/query/count_filter.c view/query/count_filter.h view/query/counted.c \
	view/query/counted.h view/query/depth.c view/query/depth.h view/query/metric_columns.c \
	view/query/metric_columns.h view/query/metric_reader.c view/query/metric_reader.h \
	view/query/metric_values.c view/query/metric_values.h view/query/profile.c \
	view/query/profile.h view/query/query.c view/query/query.h view/query/row_filter.c \
	view/query/row_filter.h view/query/scope_names.c view/query/scope_names.h \
	view/query/selection.c view/query/selection.h view/query/sparse_index.c \
	view/query/sparse_index.h view/query/top_rows.c view/query/top_rows.h view/query/tree.c \
	view/query/tree.h
