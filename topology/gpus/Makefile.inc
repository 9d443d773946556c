topology_module_sources += \
    topology/gpus/gpu_driver.c topology/gpus/gpu_driver.h \
    topology/gpus/gpus.c topology/gpus/gpus.h \
    topology/gpus/nearest.c topology/gpus/nearest.h \
    topology/gpus/visible.c topology/gpus/visible.h
