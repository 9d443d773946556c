noinst_LIBRARIES += mpi/wireup/libwireup.a
mpi_wireup_libwireup_a_SOURCES = \
    mpi/wireup/detect_launcher.c mpi/wireup/detect_launcher.h \
    mpi/wireup/engine_link.c mpi/wireup/engine_link.h \
    mpi/wireup/hardware.c mpi/wireup/hardware.h \
    mpi/wireup/last_flush.c mpi/wireup/last_flush.h \
    mpi/wireup/launcher.h \
    mpi/wireup/locator.h \
    mpi/wireup/lost_peer.c mpi/wireup/lost_peer.h \
    mpi/wireup/memory_share.c mpi/wireup/memory_share.h \
    mpi/wireup/module.c mpi/wireup/module.h \
    mpi/wireup/no_launcher.c \
    mpi/wireup/peers.c mpi/wireup/peers.h \
    mpi/wireup/pmi.c mpi/wireup/pmi.h \
    mpi/wireup/pmi_dynamic.c mpi/wireup/pmi_dynamic.h \
    mpi/wireup/start_mpiexec.c mpi/wireup/start_mpiexec.h \
    mpi/wireup/wireup.c mpi/wireup/wireup.h
