noinst_LIBRARIES += control/libcontrol.a
control_libcontrol_a_SOURCES = \
    control/channel.c control/channel.h \
    control/credit.c control/credit.h \
    control/dialer.c control/dialer.h \
    control/frame.c control/frame.h \
    control/handshake.c control/handshake.h \
    control/heartbeat.c control/heartbeat.h \
    control/listener.c control/listener.h \
    control/message.c control/message.h \
    control/node_runs.c control/node_runs.h \
    control/replay_log.c control/replay_log.h \
    control/ssh_socket.c control/ssh_socket.h \
    control/trace.c control/trace.h \
    control/tree.c control/tree.h
