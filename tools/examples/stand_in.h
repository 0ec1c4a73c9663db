/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef EXAMPLES_STAND_IN_H
#define EXAMPLES_STAND_IN_H

#include <sys/types.h>

/*
 * Run @kernel(@arg) as an accelerator would: in a process that has no file open
 * and that strict seccomp kills at its first system call. It shares with the
 * caller the rings, the counters and whatever else is mapped MAP_SHARED.
 */
pid_t stand_in_start(int (*kernel)(void *arg), void *arg);

/* What the kernel returned, or 128 plus the signal that killed it. */
int stand_in_wait(pid_t pid);

#endif
