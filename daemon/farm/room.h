/*
 * A new host's heap grows with each value that it takes, and the page faults cost more than
 * decompressing does. So another thread takes them ahead of time.
 */
#pragma once

#include <stddef.h>

/* After a value of that size has been taken. */
void room_refill(size_t taken);
