/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Refusing a verb, and recording why. These need the caller's own context. */
#ifndef ZROCE_VERBS_REFUSAL_H
#define ZROCE_VERBS_REFUSAL_H

#include "why/record.h"

/* A call of a verb. */
struct zroce_call {
	struct ib_device *device;
	const char *verb;		/* a constant, without "ibv_" */
	u32 qpn;			/* 0 for none */
};

struct zroce_who zroce_caller(const struct ib_device *ibdev);
__printf(4, 5) int zroce_refuse(const struct zroce_call *call, int err, u16 cause,
				const char *format, ...);
int zroce_check_range(const struct zroce_call *call, const char *name, u64 value, u64 least,
		      u64 limit);
int zroce_report(struct ib_device *ibdev, const struct zroce_report __user *from);

#define zroce_unsupported(call, ...) \
	zroce_refuse(call, -EOPNOTSUPP, ZROCE_CAUSE_UNSUPPORTED, __VA_ARGS__)
#define zroce_bad_value(call, ...) zroce_refuse(call, -EINVAL, ZROCE_CAUSE_BAD_VALUE, __VA_ARGS__)

/* This gives the field the name that it has in libibverbs. */
#define zroce_check_field(call, from, field, least, limit) \
	zroce_check_range(call, #field, (from)->field, least, limit)

#endif
