// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Coalescing doorbells. A poster that rings for one small request after another
 * spends its time on a trip through the network stack for each. So let it post
 * unsignalled requests without ringing for a short period, and collect them at
 * its end. Another period follows only if the last made the poster faster.
 */
#include "transport/qp.h"

static bool poster_is_streaming(struct zroce_coalesce *coalesce, u32 period, u64 now)
{
	u64 interval = now - coalesce->rang_at;

	coalesce->rang_at = now;
	if (interval >= period) {
		zroce_predictor_miss(&coalesce->streaming, false);
		return false;
	}
	if (!coalesce->streaming.streak)
		ewma_interval_init(&coalesce->interval);
	ewma_interval_add(&coalesce->interval, interval);
	return zroce_predictor_hit(&coalesce->streaming);
}

static bool period_helped(struct zroce_coalesce *coalesce, u32 requests, u32 period, u64 now)
{
	u64 with_doorbells = requests * ewma_interval_read(&coalesce->interval);
	u64 taken = now - coalesce->until + period;

	if (with_doorbells > taken + taken / 4) {
		coalesce->helped = true;
		zroce_predictor_hit(&coalesce->streaming);
		return true;
	}
	/* Every stream ends some time, so the prediction was wrong only if no period helped. */
	zroce_predictor_miss(&coalesce->streaming, !coalesce->helped);
	coalesce->helped = false;
	coalesce->until = 0;
	return false;
}

/* A run has emptied the send queue. Return: whether the timer will look at it again. */
noinline bool zroce_coalesce(struct zroce_qp *qp, bool sent_one_small, u64 now)
{
	u32 period = zroce_setting(&qp->nic->port, doorbell_delay_us) * NSEC_PER_USEC;
	struct zroce_coalesce *coalesce = &qp->req.coalesce;
	u32 requests = qp->req.wqes.started - coalesce->first;

	if (now >= coalesce->until) {
		if (coalesce->until ? !period_helped(coalesce, requests, period, now) :
				      !sent_one_small || qp->sq.polled || qp->kernel_qp ||
				      !poster_is_streaming(coalesce, period, now))
			return false;
		coalesce->until = now + period;
		coalesce->first = qp->req.wqes.started;
		zroce_qp_stat(qp, gather_periods);
	}
	zroce_sq_gather(&qp->sq);
	zroce_timer_set_fine(&qp->req.timer, coalesce->until);
	return true;
}
