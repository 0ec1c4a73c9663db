// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A responder notes here why it has refused or dropped a request. That tells a
 * passing race from a lasting mistake, and lets a requester on the same host give
 * the true cause, which no NAK carries. It is a cache: a note may be overwritten.
 */
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/timekeeping.h>
#include <net/ipv6.h>

#include "why/suspect.h"

#define NR_SUSPECTS	251
/* Longer than the usual gap between retries. */
#define MEMORY_NS	(10 * NSEC_PER_SEC)

struct suspect {
	struct in6_addr address;
	u32 qpn;
	u16 cause;
	u64 request;
	u64 since;
	u64 latest;
};

static DEFINE_SPINLOCK(suspect_lock);	/* innermost */
static struct suspect *suspects;

int zroce_suspects_init(void)
{
	suspects = kcalloc(NR_SUSPECTS, sizeof(*suspects), GFP_KERNEL);
	return suspects ? 0 : -ENOMEM;
}

void zroce_suspects_exit(void)
{
	kfree(suspects);
}

static struct suspect *suspect_at(struct zroce_place place)
{
	return &suspects[(ipv6_addr_hash(place.address) + place.qpn) % NR_SUSPECTS];
}

static bool is_at(const struct suspect *suspect, struct zroce_place place)
{
	return suspect->qpn == place.qpn && ipv6_addr_equal(&suspect->address, place.address);
}

/* Return: true once in each @patience, in ns, for which @cause has held up the same @request. */
bool zroce_suspect(struct zroce_place place, u16 cause, u64 request, u64 patience)
{
	struct suspect *suspect = suspect_at(place);
	u64 now = ktime_get_ns();
	bool lasts;

	spin_lock(&suspect_lock);
	if (!is_at(suspect, place) || suspect->cause != cause || suspect->request != request ||
	    now > suspect->latest + MEMORY_NS)
		*suspect = (struct suspect) { *place.address, place.qpn, cause, request, now };
	suspect->latest = now;
	lasts = now >= suspect->since + patience;
	if (lasts)
		suspect->since = now;
	spin_unlock(&suspect_lock);
	return lasts;
}

/* Return: the cause that has been noted for @place from time @since on, or 0. */
u16 zroce_suspected(struct zroce_place place, u64 since)
{
	const struct suspect *suspect = suspect_at(place);
	u16 cause;

	spin_lock(&suspect_lock);
	cause = is_at(suspect, place) && suspect->latest >= since ? suspect->cause : 0;
	spin_unlock(&suspect_lock);
	return cause;
}
