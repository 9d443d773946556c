"""The Fortran bindings: mpif.h, the modules, and the wrappers in C behind them."""
