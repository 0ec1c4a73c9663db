/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Fault injection, under zroce/DEVICE/ in debugfs. */
#ifndef ZROCE_VERBS_DEBUGFS_H
#define ZROCE_VERBS_DEBUGFS_H

int zroce_debugfs_init(void);
void zroce_debugfs_exit(void);

#endif
