noinst_LIBRARIES += mpiexec/tasks/libtasks.a
mpiexec_tasks_libtasks_a_SOURCES = \
    mpiexec/tasks/journal.c mpiexec/tasks/journal.h \
    mpiexec/tasks/task_list.c mpiexec/tasks/task_list.h \
    mpiexec/tasks/task_logs.c mpiexec/tasks/task_logs.h \
    mpiexec/tasks/task_tally.c mpiexec/tasks/task_tally.h \
    mpiexec/tasks/tasks.c mpiexec/tasks/tasks.h
