/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A place in registered memory, which checks each key as it comes to it. An open
 * cursor may hold a region's lock: use it under RCU with bottom halves off.
 */
#ifndef ZROCE_MEMORY_CURSOR_H
#define ZROCE_MEMORY_CURSOR_H

#include <rdma/ib_verbs.h>

#include "memory/copy.h"
#include "memory/region.h"
#include "zroce-abi.h"

struct zroce_cursor {
	void *addr;
	u32 contiguous;			/* bytes at addr */
	u32 beyond;			/* bytes of this SGE after those, */
	u64 position;			/* which start here in the region */
	struct zroce_region *region;

	u32 sges_left;			/* the rest is valid only if there are any */
	const struct zroce_domain *domain;
	const struct zroce_sge *sge;	/* the next, */
	u32 skip;			/* less this many bytes */
	u32 access;
};

void zroce_cursor_give_way(const struct zroce_region *region);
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

static inline void zroce_cursor_open_buffer(struct zroce_cursor *cursor, void *data, u32 length)
{
	cursor->addr = data;
	cursor->contiguous = length;
	cursor->beyond = 0;
	cursor->region = NULL;
	cursor->sges_left = 0;
}

static inline void zroce_cursor_open_sges(struct zroce_cursor *cursor,
					  const struct zroce_domain *domain,
					  const struct zroce_sge *sge, u32 count, u32 offset,
					  u32 access)
{
	zroce_cursor_open_buffer(cursor, NULL, 0);
	cursor->sges_left = count;
	cursor->domain = domain;
	cursor->sge = sge;
	cursor->skip = offset;
	cursor->access = access;
}

static inline void zroce_cursor_close(struct zroce_cursor *cursor)
{
	if (cursor->region) {
		__acquire(&cursor->region->lock);
		read_unlock(&cursor->region->lock);
	}
	cursor->region = NULL;
}

static __always_inline u32 zroce_cursor_next_page(struct zroce_cursor *cursor)
{
	const struct zroce_extent *extent = &cursor->region->extent;
	u64 position = cursor->position;
	u32 length = cursor->beyond;

	if (extent->pages) {
		u32 page_size = 1U << extent->page_shift, offset = position & (page_size - 1);

		length = min(length, page_size - offset);
		cursor->addr = extent->pages[position >> extent->page_shift] + offset;
	} else {
		cursor->addr = (void *)(uintptr_t)position;
	}
	cursor->position = position + length;
	cursor->beyond -= length;
	cursor->contiguous = length;
	return length;
}

static __always_inline bool zroce_region_permits(const struct zroce_region *region,
						 const struct zroce_domain *domain, u32 key,
						 u32 access)
{
	if (!region->valid || region->key != key || region->pd != domain->pd ||
	    (region->access & access) != access)
		return false;
	if (likely(!zroce_is_window(region)))
		return true;
	/* A window's key is no lkey. */
	return access & ~IB_ACCESS_LOCAL_WRITE &&
	       (region->kind == ZROCE_WINDOW_TYPE_1 || region->qp_id == domain->qp_id);
}

/* The one check of a key, a range and a right. */
static __always_inline bool zroce_cursor_enter(struct zroce_cursor *cursor,
					       const struct zroce_domain *domain, u32 key, u64 addr,
					       u32 length, u32 access)
{
	struct zroce_region *region = zroce_region_find(domain, key);

	if (unlikely(!region))
		return false;
	if (unlikely(atomic_read(&region->writers)))
		zroce_cursor_give_way(region);
	read_lock(&region->lock);
	if (unlikely(!zroce_region_permits(region, domain, key, access) ||
		     !zroce_extent_covers(&region->extent, addr, length))) {
		read_unlock(&region->lock);
		return false;
	}
	/* The lock is now the cursor's, which sparse cannot follow. */
	__release(&region->lock);
	cursor->region = region;
	cursor->position = addr - region->extent.iova + region->extent.offset;
	cursor->beyond = length;
	return true;
}

/* No bytes need no key. If this fails, the cursor is at its end. */
static __always_inline bool zroce_cursor_open_key(struct zroce_cursor *cursor,
						  const struct zroce_domain *domain, u32 key,
						  u64 addr, u32 length, u32 access)
{
	if (likely(length && zroce_cursor_enter(cursor, domain, key, addr, length, access))) {
		cursor->sges_left = 0;
		zroce_cursor_next_page(cursor);
		return true;
	}
	zroce_cursor_open_buffer(cursor, NULL, 0);
	return !length;
}

/* Move to other bytes of the region that the cursor has open, if it has them. */
static __always_inline bool zroce_cursor_seek(struct zroce_cursor *cursor, u64 addr, u32 length)
{
	const struct zroce_extent *extent = &cursor->region->extent;

	if (unlikely(!length || !zroce_extent_covers(extent, addr, length)))
		return false;
	cursor->position = addr - extent->iova + extent->offset;
	cursor->beyond = length;
	zroce_cursor_next_page(cursor);
	return true;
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
