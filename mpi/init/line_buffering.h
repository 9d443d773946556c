/* line_buffering: has the program write each line of its stdout at once, so that a crash or a time
 * limit loses none. stdio is set up as the library is loaded. */
#pragma once

/* Python has buffers of its own. Does nothing in any other program. */
void line_buffering_tell_python(void);
