noinst_LIBRARIES += common/model/libmodel.a
common_model_libmodel_a_SOURCES = common/model/adapters.c common/model/adapters.h \
	common/model/counts.h common/model/measurement.c common/model/measurement.h \
	common/model/scope.c common/model/scope.h
