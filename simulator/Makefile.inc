noinst_LIBRARIES += simulator/libsimulator.a
simulator_libsimulator_a_SOURCES = \
    simulator/agenda.c simulator/agenda.h \
    simulator/engine.c simulator/engine.h \
    simulator/flows.c simulator/flows.h \
    simulator/platform.c simulator/platform.h \
    simulator/protocol/records.h simulator/protocol/sleep_hook.h \
    simulator/route.c simulator/route.h \
    simulator/shape.c simulator/shape.h \
    simulator/units.c simulator/units.h \
    simulator/xml/xml.h
