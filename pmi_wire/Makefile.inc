noinst_LIBRARIES += pmi_wire/libpmi_wire.a
pmi_wire_libpmi_wire_a_SOURCES = \
    pmi_wire/codec.c pmi_wire/codec.h \
    pmi_wire/command.c pmi_wire/command.h \
    pmi_wire/extensions.c pmi_wire/extensions.h \
    pmi_wire/mapping.c pmi_wire/mapping.h \
    pmi_wire/rank_counters.h \
    pmi_wire/server.c pmi_wire/server.h \
    pmi_wire/server_pmi1.c \
    pmi_wire/server_pmi2.c \
    pmi_wire/session.h \
    pmi_wire/spawn.c pmi_wire/spawn.h \
    pmi_wire/spawn_keys.c pmi_wire/spawn_keys.h \
    pmi_wire/wait_record.c pmi_wire/wait_record.h
