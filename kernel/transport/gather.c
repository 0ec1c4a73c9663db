// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A poster that rings for one small request after another spends its time on a
 * trip through the network stack for each. Let it post unsignalled requests
 * without ringing for a short period, and collect them at its end. Periods follow
 * one another only while the poster gets more done in them than it did before.
 */
#include "transport/gather.h"

static bool poster_is_streaming(struct zroce_gather *gather, u32 period, u64 now)
{
	u64 interval = now - gather->rang_at;

	gather->rang_at = now;
	if (interval >= period) {
		zroce_habit_broken(&gather->habit);
		return false;
	}
	gather->interval = gather->habit.streak ? (3 * gather->interval + (u32)interval) / 4 :
						  interval;
	return zroce_habit_seen(&gather->habit);
}

static bool period_paid(struct zroce_requester *req, u32 period, u64 now)
{
	struct zroce_gather *gather = &req->gather;
	u64 before = (u64)(req->started - gather->first) * gather->interval;
	u64 taken = now - gather->until + period;

	if (before > taken + taken / 4) {
		gather->paid = true;
		zroce_habit_seen(&gather->habit);
		return true;
	}
	/* Every stream ends some time. */
	if (gather->paid)
		zroce_habit_broken(&gather->habit);
	else
		zroce_habit_misled(&gather->habit);
	gather->paid = false;
	gather->until = 0;
	return false;
}

/* A run has emptied the send queue. Return: whether an alarm will look at it again. */
bool zroce_gather(struct zroce_qp *qp, bool sent_one_small, u64 now)
{
	u32 period = zroce_setting(&qp->nic->port, doorbell_delay_us) * NSEC_PER_USEC;
	struct zroce_requester *req = &qp->req;
	struct zroce_gather *gather = &req->gather;

	if (now >= gather->until) {
		if (gather->until ? !period_paid(req, period, now) :
				    !sent_one_small || req->sq.polled || qp->kernel_qp ||
				    !poster_is_streaming(gather, period, now))
			return false;
		gather->until = now + period;
		gather->first = req->started;
		zroce_qp_count(qp, gather_periods);
	}
	zroce_sq_gather(&req->sq);
	zroce_alarm_set_fine(&req->alarm, gather->until);
	return true;
}
