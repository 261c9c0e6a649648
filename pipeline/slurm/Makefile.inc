noinst_LIBRARIES += pipeline/slurm/libslurm.a
pipeline_slurm_libslurm_a_SOURCES = pipeline/slurm/deferred_job.c pipeline/slurm/deferred_job.h \
	pipeline/slurm/job_request.c pipeline/slurm/job_request.h pipeline/slurm/slurm.c \
	pipeline/slurm/slurm.h pipeline/slurm/slurm_command.c pipeline/slurm/slurm_command.h
