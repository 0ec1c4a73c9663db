// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Moving from page to page, and from SGE to SGE. */
#include "memory/cursor.h"

/* Not for ever: the writer may be waiting for this CPU's other cursor. */
void zroce_cursor_give_way(const struct zroce_region *region)
{
	u64 deadline = ktime_get_ns() + 200 * NSEC_PER_USEC;

	while (atomic_read(&region->writers) && ktime_get_ns() < deadline)
		cpu_relax();
}

bool zroce_key_allows(const struct zroce_domain *domain, u32 rkey, u32 access)
{
	struct zroce_region *region = zroce_region_find(domain, rkey);
	bool allowed;

	if (!region)
		return false;
	read_lock(&region->lock);
	allowed = zroce_region_permits(region, domain, rkey, access);
	read_unlock(&region->lock);
	return allowed;
}

static __always_inline bool next_sge(struct zroce_cursor *cursor)
{
	const struct zroce_sge *sge;

	zroce_cursor_close(cursor);
	for (;; cursor->sges_left--, cursor->sge++) {
		if (!cursor->sges_left)
			return false;
		sge = cursor->sge;
		if (cursor->skip < sge->length)
			break;
		cursor->skip -= sge->length;
	}
	if (!zroce_cursor_enter(cursor, cursor->domain, sge->lkey, sge->addr, sge->length,
				cursor->access))
		return false;
	cursor->position += cursor->skip;
	cursor->beyond -= cursor->skip;
	cursor->skip = 0;
	cursor->sges_left--;
	cursor->sge++;
	return true;
}

static noinline u32 first_page_of_next_sge(struct zroce_cursor *cursor)
{
	return next_sge(cursor) ? zroce_cursor_next_page(cursor) : 0;
}

u32 zroce_cursor_refill(struct zroce_cursor *cursor)
{
	return cursor->beyond ? zroce_cursor_next_page(cursor) : first_page_of_next_sge(cursor);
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
