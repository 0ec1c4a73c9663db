// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Mirroring part of a process's page table, with no page pinned.
 *
 * Pages come in by get_user_pages_remote(), which lets go of the mmap lock while
 * it waits for a disk or for userfaultfd, and refuses memory that the kernel may
 * not touch. They leave when an MMU notifier says so, which then waits for every
 * cursor that may have found them.
 */
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "memory/mirror.h"

#define LEAF_PAGES 64

/* The entries of neighbouring pages, so that a cursor seldom has to search. */
struct leaf {
	unsigned long entries[LEAF_PAGES + 1];	/* the last is always 0 */
	struct rcu_head rcu;
};

struct zroce_mirror {
	struct xarray leaves;		/* for the pages from base on */
	unsigned long base;
	struct mmu_interval_notifier notifier;
	struct kref ref;		/* its region's, and each fault's */

	/* The region may go first, so it is known only by its number. */
	struct mutex lock;		/* guards these two, and which pages are present */
	struct zroce_table *keys;	/* NULL once the region has done with the mirror */
	u32 region_index;
};

/*
 * Under RCU. A page that is read from an entry stays until the caller unlocks its
 * region or window. Return: NULL or the entry for @position. The one after it is
 * the next page's, unless it is 0.
 */
const unsigned long *zroce_mirror_find(struct zroce_mirror *mirror, u64 position)
{
	unsigned long index = position >> PAGE_SHIFT;
	const struct leaf *leaf = xa_load(&mirror->leaves, index / LEAF_PAGES);

	return leaf ? &leaf->entries[index % LEAF_PAGES] : NULL;
}

/* Remove the pages from @first to @last. Return: whether any was present. */
static bool remove_pages(struct zroce_mirror *mirror, unsigned long first, unsigned long last)
{
	unsigned long number, i, removed = 0;
	struct leaf *leaf;

	xa_for_each_range(&mirror->leaves, number, leaf, first / LEAF_PAGES, last / LEAF_PAGES) {
		unsigned long kept = 0;

		for (i = 0; i < LEAF_PAGES; i++) {
			if (number * LEAF_PAGES + i - first > last - first) {
				kept |= leaf->entries[i];
			} else {
				removed |= leaf->entries[i];
				WRITE_ONCE(leaf->entries[i], 0);
			}
		}
		if (!kept) {
			xa_erase(&mirror->leaves, number);
			kfree_rcu(leaf, rcu);
		}
		cond_resched();
	}
	return removed;
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long seq)
{
	struct zroce_mirror *mirror = container_of(notifier, struct zroce_mirror, notifier);
	unsigned long first = max(range->start, mirror->base) - mirror->base;
	unsigned long last = range->end - 1 - mirror->base;

	if (!mmu_notifier_range_blockable(range))
		return false;
	guard(mutex)(&mirror->lock);
	mmu_interval_set_seq(notifier, seq);
	if (remove_pages(mirror, first >> PAGE_SHIFT, last >> PAGE_SHIFT) && mirror->keys)
		zroce_region_wait_for_cursors(mirror->keys, mirror->region_index);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = {
	.invalidate = invalidate,
};

/* For the current process. Position 0 is the start of @start's page. */
struct zroce_mirror *zroce_mirror_create(struct zroce_table *keys, u64 start, u64 length)
{
	struct zroce_mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL_ACCOUNT);
	int err;

	if (!mirror)
		return ERR_PTR(-ENOMEM);
	xa_init_flags(&mirror->leaves, XA_FLAGS_ACCOUNT);
	kref_init(&mirror->ref);
	mutex_init(&mirror->lock);
	mirror->base = round_down(start, PAGE_SIZE);
	mirror->keys = keys;
	err = mmu_interval_notifier_insert(&mirror->notifier, current->mm, mirror->base,
					   round_up(start + length, PAGE_SIZE) - mirror->base,
					   &notifier_ops);
	if (!err)
		return mirror;
	kfree(mirror);
	return ERR_PTR(err);
}

/* Call this before @region's extent has the mirror. */
void zroce_mirror_attach(struct zroce_mirror *mirror, const struct zroce_region *region)
{
	guard(mutex)(&mirror->lock);
	mirror->region_index = region->index;
}

/* The caller holds its region or window locked, or has a reference. */
void zroce_mirror_get(struct zroce_mirror *mirror)
{
	kref_get(&mirror->ref);
}

static void release_mirror(struct kref *ref)
{
	struct zroce_mirror *mirror = container_of(ref, struct zroce_mirror, ref);

	mmu_interval_notifier_remove(&mirror->notifier);
	remove_pages(mirror, 0, ULONG_MAX);
	xa_destroy(&mirror->leaves);
	kfree(mirror);
}

/* This may sleep. */
void zroce_mirror_put(struct zroce_mirror *mirror)
{
	kref_put(&mirror->ref, release_mirror);
}

/* No region has it any more. This does not wait for a fault, which may take for ever. */
void zroce_mirror_destroy(struct zroce_mirror *mirror)
{
	mutex_lock(&mirror->lock);
	mirror->keys = NULL;
	mutex_unlock(&mirror->lock);
	zroce_mirror_put(mirror);
}

/* Reclaim may need the lock, so this is done before it is taken. An invalidation may undo it. */
static int add_leaf(struct zroce_mirror *mirror, unsigned long number)
{
	struct leaf *leaf;
	int err;

	if (xa_load(&mirror->leaves, number))
		return 0;
	leaf = kzalloc(sizeof(*leaf), GFP_KERNEL_ACCOUNT);
	err = leaf ? xa_insert(&mirror->leaves, number, leaf, GFP_KERNEL_ACCOUNT) : -ENOMEM;
	if (err)
		kfree(leaf);
	return err == -EBUSY ? 0 : err;
}

/* Enter pages of one leaf. Return: false if an invalidation has come since @seq. */
static bool enter_pages(struct zroce_mirror *mirror, unsigned long seq, unsigned long index,
			struct page **pages, long count, bool write)
{
	unsigned long tag = write ? ZROCE_MIRROR_WRITABLE : 0, *entry;
	struct leaf *leaf;

	guard(mutex)(&mirror->lock);
	leaf = xa_load(&mirror->leaves, index / LEAF_PAGES);
	if (!leaf || mmu_interval_read_retry(&mirror->notifier, seq))
		return false;
	for (entry = &leaf->entries[index % LEAF_PAGES]; count--; entry++, pages++)
		if (write || !*entry)
			WRITE_ONCE(*entry, (unsigned long)page_address(*pages) | tag);
	return true;
}

/* Return: how many pages from @index on are done with, which may be none, or an error. */
static long fill_leaf(const struct zroce_pages *wanted, unsigned long index, unsigned long end)
{
	u32 flags = (wanted->write ? FOLL_WRITE : 0) | (wanted->only_resident ? FOLL_NOFAULT : 0);
	long i, entered, count = min(end - index, LEAF_PAGES - index % LEAF_PAGES);
	struct zroce_mirror *mirror = wanted->mirror;
	struct mm_struct *mm = mirror->notifier.mm;
	struct page *pages[LEAF_PAGES];
	unsigned long seq;
	int locked = 1;

	seq = mmu_interval_read_begin(&mirror->notifier);
	mmap_read_lock(mm);
	/* This dirties a writable page, which cannot be cleaned without a call to invalidate(). */
	count = zroce_get_user_pages_remote(mm, mirror->base + (index << PAGE_SHIFT), count, flags,
					    pages, &locked);
	if (locked)
		mmap_read_unlock(mm);
	if (count <= 0)
		return wanted->only_resident && count != -EINTR ? 1 : -EFAULT;
	if (add_leaf(mirror, index / LEAF_PAGES))
		entered = -ENOMEM;
	else
		entered = enter_pages(mirror, seq, index, pages, count, wanted->write) ? count : 0;
	for (i = 0; i < count; i++)
		put_page(pages[i]);
	return entered;
}

/* Fault pages in, from the first on. Return: how many of the bytes were found. */
u32 zroce_mirror_fill(const struct zroce_pages *wanted)
{
	unsigned long end = DIV_ROUND_UP(wanted->position + wanted->length, PAGE_SIZE);
	unsigned long index = wanted->position >> PAGE_SHIFT;
	struct mm_struct *mm = wanted->mirror->notifier.mm;
	struct mem_cgroup *owners, *ours;
	long done;

	if (!mmget_not_zero(mm))
		return 0;
	owners = get_mem_cgroup_from_mm(mm);
	ours = set_active_memcg(owners);
	for (; index < end; index += done) {
		done = fill_leaf(wanted, index, end);
		if (done < 0)
			break;
		cond_resched();
	}
	set_active_memcg(ours);
	mem_cgroup_put(owners);
	mmput(mm);
	return clamp_t(s64, ((u64)index << PAGE_SHIFT) - wanted->position, 0, wanted->length);
}
