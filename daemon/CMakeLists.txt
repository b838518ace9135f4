add_library(topotop-daemon INTERFACE)
