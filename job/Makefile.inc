noinst_LIBRARIES += job/libjob.a
job_libjob_a_SOURCES = \
    job/bcast.c job/bcast.h \
    job/census.c job/census.h \
    job/dialect.h \
    job/fence.c job/fence.h \
    job/inventory.c job/inventory.h \
    job/job_table.c job/job_table.h \
    job/kvs.c job/kvs.h \
    job/namelist.c job/namelist.h \
    job/proc.h \
    job/profile.c job/profile.h \
    job/rankmap.c job/rankmap.h \
    job/spec.c job/spec.h \
    job/warning.h
