/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Rings as librxe maps them. */
#ifndef ZROCE_RXE_RING_H
#define ZROCE_RXE_RING_H

#include "rxe/slot.h"
#include "verbs/mapping.h"

struct zroce_ring zroce_rxe_ring_shape(u32 entries, u32 slot_size);
struct zroce_mapping *zroce_rxe_ring_map(struct zroce_ring *ring, struct ib_udata *udata,
					 struct mminfo *info);
bool zroce_rxe_newest_is_awaited(const struct zroce_ring *ring);

#endif
