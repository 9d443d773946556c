noinst_LIBRARIES += mpiexec/diagnosis/libdiagnosis.a
mpiexec_diagnosis_libdiagnosis_a_SOURCES = \
    mpiexec/diagnosis/census_text.c mpiexec/diagnosis/census_text.h \
    mpiexec/diagnosis/inspect_client.c mpiexec/diagnosis/inspect_client.h \
    mpiexec/diagnosis/inspect_server.c mpiexec/diagnosis/inspect_server.h \
    mpiexec/diagnosis/inspection.c mpiexec/diagnosis/inspection.h \
    mpiexec/diagnosis/mpir.c mpiexec/diagnosis/mpir.h \
    mpiexec/diagnosis/report.c mpiexec/diagnosis/report.h \
    mpiexec/diagnosis/result_file.c mpiexec/diagnosis/result_file.h \
    mpiexec/diagnosis/json/report_contents.h
