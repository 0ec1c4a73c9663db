// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeping the latest causes. A process has only a few records of any one cause,
 * and further ones count as repeats, so neither a peer nor a thousand QPs that
 * fail together can push the others out.
 */
#include <linux/spinlock.h>
#include <linux/timekeeping.h>

#include "why/record.h"

#define MAX_ALIKE 4

static DEFINE_SPINLOCK(record_lock);	/* innermost; guards all of these */
static struct zroce_record records[ZROCE_WHY_RECORDS];
static u64 last_id;
static bool has_probes;

static void erase(struct zroce_record *record)
{
	put_pid(record->who.pid);
	memset(record, 0, sizeof(*record));
}

/* Return: the record of which this is a repeat, or else an empty one. */
static struct zroce_record *find_place(const struct zroce_who *who, u16 cause, const char *text)
{
	struct zroce_record *record, *oldest = records, *latest_alike = NULL;
	int alike = 0;

	for (record = records; record != records + ZROCE_WHY_RECORDS; record++) {
		if (record->id < oldest->id)
			oldest = record;
		if (record->cause != cause || record->who.pid != who->pid ||
		    strcmp(record->device, who->device->name))
			continue;
		if (record->who.qpn == who->qpn && !strcmp(record->text, text))
			return record;
		if (!alike++ || record->id > latest_alike->id)
			latest_alike = record;
	}
	if (alike >= MAX_ALIKE)
		return latest_alike;
	erase(oldest);
	return oldest;
}

/* Programs try verbs to learn the limits. If this may be such a try, @probe names the verb. */
void zroce_why_add(const struct zroce_who *who, u16 cause, const char *probe, const char *text)
{
	struct zroce_record *record;
	unsigned long flags;

	spin_lock_irqsave(&record_lock, flags);
	record = find_place(who, cause, text);
	if (!record->id) {
		record->id = ++last_id;
		record->cause = cause;
		record->probe = probe;
		record->who = *who;
		get_pid(who->pid);
		strscpy(record->device, who->device->name, sizeof(record->device));
		strscpy(record->text, text, sizeof(record->text));
	}
	record->time = ktime_get_real_ns();
	record->count += record->count != U32_MAX;
	if (probe)
		WRITE_ONCE(has_probes, true);
	spin_unlock_irqrestore(&record_lock, flags);
}

/* Return: @cause. */
u16 zroce_why(const struct zroce_who *who, u16 cause, const char *format, ...)
{
	char text[ZROCE_WHY_TEXT];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	zroce_why_add(who, cause, NULL, text);
	return cause;
}

/* Process @pid has got what it could from @verb. */
void zroce_why_forget_probes(const struct pid *pid, const char *verb)
{
	struct zroce_record *record;
	bool any_left = false;
	unsigned long flags;

	if (likely(!READ_ONCE(has_probes)))
		return;
	spin_lock_irqsave(&record_lock, flags);
	for (record = records; record != records + ZROCE_WHY_RECORDS; record++) {
		if (record->probe && record->who.pid == pid && !strcmp(record->probe, verb))
			erase(record);
		any_left |= !!record->probe;
	}
	WRITE_ONCE(has_probes, any_left);
	spin_unlock_irqrestore(&record_lock, flags);
}

/* Copy the first record after @id. The caller must put its pid. Return: whether there is one. */
bool zroce_why_next(u64 id, struct zroce_record *copy)
{
	const struct zroce_record *record, *next = NULL;
	unsigned long flags;

	spin_lock_irqsave(&record_lock, flags);
	for (record = records; record != records + ZROCE_WHY_RECORDS; record++)
		if (record->id > id && (!next || record->id < next->id))
			next = record;
	if (next) {
		*copy = *next;
		get_pid(copy->who.pid);
	}
	spin_unlock_irqrestore(&record_lock, flags);
	return next;
}

/* Nothing else is using the record. */
void zroce_why_clear(void)
{
	int i;

	for (i = 0; i < ZROCE_WHY_RECORDS; i++)
		erase(&records[i]);
}
