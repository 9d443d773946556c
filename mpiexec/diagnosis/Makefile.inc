noinst_LIBRARIES += mpiexec/diagnosis/libdiagnosis.a
mpiexec_diagnosis_libdiagnosis_a_SOURCES = \
    mpiexec/diagnosis/allocation_end.c mpiexec/diagnosis/allocation_end.h \
    mpiexec/diagnosis/census_text.c mpiexec/diagnosis/census_text.h \
    mpiexec/diagnosis/crash_stacks.c mpiexec/diagnosis/crash_stacks.h \
    mpiexec/diagnosis/inspect_client.c mpiexec/diagnosis/inspect_client.h \
    mpiexec/diagnosis/inspect_server.c mpiexec/diagnosis/inspect_server.h \
    mpiexec/diagnosis/inspection.c mpiexec/diagnosis/inspection.h \
    mpiexec/diagnosis/mpir.c mpiexec/diagnosis/mpir.h \
    mpiexec/diagnosis/report.c mpiexec/diagnosis/report.h \
    mpiexec/diagnosis/result_file.c mpiexec/diagnosis/result_file.h \
    mpiexec/diagnosis/slurm_job.c mpiexec/diagnosis/slurm_job.h \
    mpiexec/diagnosis/json/report_contents.h
