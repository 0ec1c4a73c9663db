/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Writing TAP from C. This needs only libc, so a test that uses no verbs can link it alone. */
#ifndef SELFTESTS_RESULTS_H
#define SELFTESTS_RESULTS_H

#include <stdarg.h>
#include <stdbool.h>

/* Comes first, so that a program that stops midway is seen to. */
void tap_plan(unsigned int count);

void tap_result(bool passed, const char *name);
void tap_skip(const char *name, const char *why);
void tap_note(const char *format, va_list args);

/* What main() should return. */
int tap_status(void);

#endif
