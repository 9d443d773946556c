/* buffered: sends that finish at once, because they copy their message.
 *
 * An attached buffer only sets how many bytes may be under way. The copies are on the heap, where
 * none is ever refused because the free space is in pieces. */
#pragma once

struct send_buffer;

/* For an owner that ends with one still attached. The messages go on. Accepts NULL. */
void send_buffer_drop(struct send_buffer *buffer);
