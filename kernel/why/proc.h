/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The record's file in /proc. */
#ifndef ZROCE_WHY_PROC_H
#define ZROCE_WHY_PROC_H

int zroce_why_init(void);
void zroce_why_exit(void);

#endif
