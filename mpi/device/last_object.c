/* A module that does nothing. loader_watch.h says why it is loaded. */

/* C allows no empty file. */
const char last_object_placeholder = 0;
