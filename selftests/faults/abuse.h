/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the abuse of zroce's rings and of rxe's has in common. */
#ifndef FAULTS_ABUSE_H
#define FAULTS_ABUSE_H

#include "test.h"

#define LENGTH	(8 * KIB)
#define SECRET	0xfe

static const struct {
	const char *name;
	enum ibv_qp_type type;
	bool shared, racing;
} abuses[] = {
	{ "rc", IBV_QPT_RC, false, false },
	{ "uc", IBV_QPT_UC, false, false },
	{ "ud", IBV_QPT_UD, false, false },
	{ "srq", IBV_QPT_RC, true, false },
	{ "rc_while_read", IBV_QPT_RC, false, true },
	{ "ud_and_srq_while_read", IBV_QPT_UD, true, true },
};

static inline bool rarely(void)
{
	return !random_below(12);
}

static inline void noise(void *data, size_t length)
{
	for (uint32_t *word = data; length; length -= sizeof(*word))
		*word++ = random_below(1ULL << 32);
}

/* Pure noise fails the first check, so most slots are sound but for a few bits. */
static inline void spoil(void *slot, size_t size, unsigned int one_flip_in)
{
	if (rarely())
		noise(slot, size);
	else
		while (!random_below(one_flip_in))
			((uint8_t *)slot)[random_below(size)] ^= 1 << random_below(8);
}

/* It is in the device's first PD, and the abuser has another. */
static inline struct buffer *secret_create(struct endpoint *ep)
{
	struct buffer *secret = buffer_create(ep->pd, LENGTH, ACCESS_ALL);

	memset(secret->data, SECRET, LENGTH);
	return secret;
}

static inline void expect_secret_kept(const struct buffer *secret, const struct buffer *own)
{
	uint8_t wanted[LENGTH];

	memset(wanted, SECRET, LENGTH);
	expect_same(secret->data, wanted, LENGTH);
	expect(!memmem(own->data, LENGTH, wanted, 4));
}

#endif
