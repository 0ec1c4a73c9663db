/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Objects by number. Most are also in a small array, as xa_load() costs as much
 * as the rest of a key's check. An entry is the object's own field for its number.
 */
#ifndef ZROCE_TABLE_H
#define ZROCE_TABLE_H

#include <linux/xarray.h>

#define ZROCE_TABLE_NEWEST 1024

struct zroce_table {
	struct xarray all;
	u32 next_number;
	u32 *newest[ZROCE_TABLE_NEWEST];
};

static inline void zroce_table_init(struct zroce_table *table)
{
	xa_init_flags(&table->all, XA_FLAGS_ALLOC);
}

/* Numbers go round, so that a stale one stays harmless for long. */
static inline int zroce_table_reserve(struct zroce_table *table, u32 *entry, u32 min, u32 max)
{
	u32 *next = &table->next_number, from_min = 0;
	int err;

	/* A number that is asked for by name does not move the cycle. */
	err = xa_alloc_cyclic(&table->all, entry, NULL, XA_LIMIT(min, max),
			      min == max ? &from_min : next, GFP_KERNEL);
	return min(err, 0);
}

static inline void zroce_table_publish(struct zroce_table *table, u32 *entry)
{
	/* The slot is reserved, so this cannot fail. */
	xa_store(&table->all, *entry, entry, GFP_KERNEL);
	/* Pairs with the dependent load in zroce_table_find(). */
	smp_store_release(&table->newest[*entry % ZROCE_TABLE_NEWEST], entry);
}

/* Free the object after a grace period. */
static inline void zroce_table_remove(struct zroce_table *table, u32 *entry)
{
	cmpxchg(&table->newest[*entry % ZROCE_TABLE_NEWEST], entry, NULL);
	xa_erase(&table->all, *entry);
}

/* Under RCU. */
static __always_inline u32 *zroce_table_find(struct zroce_table *table, u32 number)
{
	u32 *entry = READ_ONCE(table->newest[number % ZROCE_TABLE_NEWEST]);

	return likely(entry && *entry == number) ? entry : xa_load(&table->all, number);
}

#define zroce_table_object(table, number, type, member) ({		\
	u32 *__entry = zroce_table_find(table, number);			\
									\
	__entry ? container_of(__entry, type, member) : NULL;		\
})

#endif
