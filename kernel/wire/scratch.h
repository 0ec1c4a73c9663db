/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Pages for the bytes that we write into outgoing skbs. Bottom halves are off. */
#ifndef ZROCE_WIRE_SCRATCH_H
#define ZROCE_WIRE_SCRATCH_H

#include <linux/mm_types.h>

struct page_frag *zroce_scratch_get(u32 length);
void zroce_scratch_exit(void);

#endif
