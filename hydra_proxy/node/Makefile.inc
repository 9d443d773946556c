noinst_LIBRARIES += hydra_proxy/node/libnode.a
hydra_proxy_node_libnode_a_SOURCES = \
    hydra_proxy/node/environment.c hydra_proxy/node/environment.h \
    hydra_proxy/node/gpu_choice.c hydra_proxy/node/gpu_choice.h \
    hydra_proxy/node/module.c hydra_proxy/node/module.h \
    hydra_proxy/node/node.c hydra_proxy/node/node.h \
    hydra_proxy/node/node_topology.c hydra_proxy/node/node_topology.h \
    hydra_proxy/node/pool_grant.c hydra_proxy/node/pool_grant.h
