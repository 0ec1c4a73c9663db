/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A place in registered memory, which checks each key as it comes to it. An open
 * cursor may hold a region's lock: use it under RCU with bottom halves off.
 */
#ifndef ZROCE_MEMORY_CURSOR_H
#define ZROCE_MEMORY_CURSOR_H

#include "memory/copy.h"
#include "memory/region.h"
#include "zroce-abi.h"

struct zroce_cursor {
	void *addr;
	u32 contiguous;			/* bytes at addr */
	u32 beyond;			/* bytes of this SGE after those, */
	u64 position;			/* which start here in the region */
	struct zroce_region *region;

	const struct zroce_domain *domain;
	const struct zroce_sge *sge;	/* the next, */
	const struct zroce_sge *end;
	u32 skip;			/* less this many bytes */
	u32 access;
};

bool zroce_cursor_open_key(struct zroce_cursor *cursor, const struct zroce_domain *domain,
			   u32 rkey, u64 addr, u32 length, u32 access);
bool zroce_key_allows(const struct zroce_domain *domain, u32 rkey, u32 access);
u32 zroce_cursor_refill(struct zroce_cursor *cursor);
bool zroce_cursor_write_across(struct zroce_cursor *cursor, const void *data, u32 length);
bool zroce_sges_allow(const struct zroce_domain *domain, const struct zroce_sge *sge, u32 count,
		      u32 length, u32 access);

/* Any cursor is closed after this, whatever its memory held. */
static inline void zroce_cursor_init(struct zroce_cursor *cursor)
{
	cursor->region = NULL;
}

static inline void zroce_cursor_open_sges(struct zroce_cursor *cursor,
					  const struct zroce_domain *domain,
					  const struct zroce_sge *sge, u32 count, u32 offset,
					  u32 access)
{
	*cursor = (struct zroce_cursor) {
		.domain = domain,
		.sge = sge,
		.end = sge + count,
		.skip = offset,
		.access = access,
	};
}

static inline void zroce_cursor_open_buffer(struct zroce_cursor *cursor, void *data, u32 length)
{
	*cursor = (struct zroce_cursor) { .addr = data, .contiguous = length };
}

static inline void zroce_cursor_close(struct zroce_cursor *cursor)
{
	if (cursor->region)
		read_unlock(&cursor->region->lock);
	cursor->region = NULL;
}

/* Return: how many bytes are at cursor->addr; 0 at the end or at a bad key. */
static inline u32 zroce_cursor_peek(struct zroce_cursor *cursor)
{
	return cursor->contiguous ?: zroce_cursor_refill(cursor);
}

static inline void zroce_cursor_advance(struct zroce_cursor *cursor, u32 length)
{
	cursor->addr += length;
	cursor->contiguous -= length;
}

static __always_inline bool zroce_cursor_write(struct zroce_cursor *cursor, const void *data,
					       u32 length)
{
	void *to;

	if (unlikely(length > zroce_cursor_peek(cursor)))
		return zroce_cursor_write_across(cursor, data, length);
	to = cursor->addr;
	zroce_cursor_advance(cursor, length);
	zroce_copy(to, data, length);
	return true;
}

/* How many bytes follow before another key has to be checked. */
static inline u32 zroce_cursor_checked(const struct zroce_cursor *cursor)
{
	return cursor->region ? cursor->contiguous + cursor->beyond : 0;
}

static inline bool zroce_cursor_attachable(const struct zroce_cursor *cursor)
{
	return cursor->region && cursor->region->extent.attachable;
}

#endif
