// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The one check of a key, a range and a right. */
#include <rdma/ib_verbs.h>

#include "memory/cursor.h"

static __always_inline bool permits(const struct zroce_region *region,
				    const struct zroce_domain *domain, u32 key, u32 access)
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

/* Not for ever: the writer may be waiting for this CPU's other cursor. */
static noinline void give_way(const struct zroce_region *region)
{
	u64 deadline = ktime_get_ns() + 200 * NSEC_PER_USEC;

	while (atomic_read(&region->writers) && ktime_get_ns() < deadline)
		cpu_relax();
}

static __always_inline bool enter(struct zroce_cursor *cursor, u32 key, u64 addr, u32 length)
{
	struct zroce_region *region = zroce_region_find(cursor->domain, key);

	if (unlikely(!region))
		return false;
	if (unlikely(atomic_read(&region->writers)))
		give_way(region);
	read_lock(&region->lock);
	if (unlikely(!permits(region, cursor->domain, key, cursor->access) ||
		     !zroce_extent_covers(&region->extent, addr, length))) {
		read_unlock(&region->lock);
		return false;
	}
	cursor->region = region;
	cursor->position = addr - region->extent.iova + region->extent.offset;
	cursor->beyond = length;
	return true;
}

static __always_inline u32 next_page(struct zroce_cursor *cursor)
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

/* No bytes need no key. */
bool zroce_cursor_open_key(struct zroce_cursor *cursor, const struct zroce_domain *domain,
			   u32 rkey, u64 addr, u32 length, u32 access)
{
	zroce_cursor_open_sges(cursor, domain, NULL, 0, 0, access);
	return !length || (enter(cursor, rkey, addr, length) && next_page(cursor));
}

bool zroce_key_allows(const struct zroce_domain *domain, u32 rkey, u32 access)
{
	struct zroce_region *region = zroce_region_find(domain, rkey);
	bool allowed;

	if (!region)
		return false;
	read_lock(&region->lock);
	allowed = permits(region, domain, rkey, access);
	read_unlock(&region->lock);
	return allowed;
}

static __always_inline bool next_sge(struct zroce_cursor *cursor)
{
	const struct zroce_sge *sge;

	zroce_cursor_close(cursor);
	for (sge = cursor->sge; sge != cursor->end && cursor->skip >= sge->length; sge++)
		cursor->skip -= sge->length;
	cursor->sge = sge;
	if (sge == cursor->end || !enter(cursor, sge->lkey, sge->addr, sge->length))
		return false;
	cursor->position += cursor->skip;
	cursor->beyond -= cursor->skip;
	cursor->skip = 0;
	cursor->sge++;
	return true;
}

static noinline u32 first_page_of_next_sge(struct zroce_cursor *cursor)
{
	return next_sge(cursor) ? next_page(cursor) : 0;
}

u32 zroce_cursor_refill(struct zroce_cursor *cursor)
{
	return cursor->beyond ? next_page(cursor) : first_page_of_next_sge(cursor);
}

bool zroce_cursor_write_across(struct zroce_cursor *cursor, const void *data, u32 length)
{
	while (length) {
		u32 n = min(length, zroce_cursor_peek(cursor));

		if (unlikely(!n))
			return false;
		zroce_copy(cursor->addr, data, n);
		zroce_cursor_advance(cursor, n);
		data += n;
		length -= n;
	}
	return true;
}

/* Check every SGE that the first @length bytes touch, before any is touched. */
bool zroce_sges_allow(const struct zroce_domain *domain, const struct zroce_sge *sge, u32 count,
		      u32 length, u32 access)
{
	struct zroce_cursor cursor;

	zroce_cursor_open_sges(&cursor, domain, sge, count, 0, access);
	while (length && next_sge(&cursor))
		length -= min(length, cursor.beyond);
	zroce_cursor_close(&cursor);
	return !length;
}
