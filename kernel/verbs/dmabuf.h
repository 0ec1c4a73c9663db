/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A dma-buf that the CPU has mapped. */
#ifndef ZROCE_VERBS_DMABUF_H
#define ZROCE_VERBS_DMABUF_H

#include "memory/region.h"

struct zroce_dmabuf *zroce_dmabuf_map(int fd, u64 offset, u64 length, bool writable,
				      struct zroce_extent *extent);
void zroce_dmabuf_unmap(struct zroce_dmabuf *dmabuf);

#endif
