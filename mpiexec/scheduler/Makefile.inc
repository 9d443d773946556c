noinst_LIBRARIES += mpiexec/scheduler/libscheduler.a
mpiexec_scheduler_libscheduler_a_SOURCES = \
    mpiexec/scheduler/connect_back.c mpiexec/scheduler/connect_back.h \
    mpiexec/scheduler/job_steps.c mpiexec/scheduler/job_steps.h \
    mpiexec/scheduler/proxy_command.c mpiexec/scheduler/proxy_command.h \
    mpiexec/scheduler/secret_file.c mpiexec/scheduler/secret_file.h
