/*
 * settings.c
 *	  The settings combine_calc.*.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"
#include "utils/plancache.h"

#include "settings.h"

#define DEFAULT_AUTO_REFRESH_ROWS 5000

bool accelerate_aggregates = false;
bool accelerate_windows = false;
bool drop_history = false;
bool enable_batch_agg = true;
bool enable_column_scan = true;
bool enable_early_agg = true;
bool enable_frame_scan = true;
bool include_history = false;
bool use_totals = true;
int auto_refresh_rows = DEFAULT_AUTO_REFRESH_ROWS;

/* Prepared statements follow the planner's settings too. */
#define DEFINE_PLANNER_SETTING(name, description)                                                  \
	static void assign_##name(bool new_value, void *extra)                                         \
	{                                                                                              \
		if (new_value != (name))                                                                   \
			ResetPlanCache();                                                                      \
	}                                                                                              \
	static void define_##name(void)                                                                \
	{                                                                                              \
		DefineCustomBoolVariable("combine_calc." #name, description, NULL, &(name), name,          \
								 PGC_USERSET, GUC_EXPLAIN, NULL, assign_##name, NULL);             \
	}                                                                                              \
	extern int no_such_variable

DEFINE_PLANNER_SETTING(accelerate_aggregates,
					   "Lets groupings that call only built-in aggregates run in CalcAggregate.");
DEFINE_PLANNER_SETTING(accelerate_windows,
					   "Runs min and max over moving frames as sliding_min and sliding_max.");
DEFINE_PLANNER_SETTING(enable_batch_agg, "Enables the planner's use of CalcAggregate.");
DEFINE_PLANNER_SETTING(enable_column_scan, "Enables the planner's use of column indexes.");
DEFINE_PLANNER_SETTING(enable_early_agg,
					   "Enables the planner's use of CalcAggregate below a join.");
DEFINE_PLANNER_SETTING(enable_frame_scan, "Enables the planner's use of CalcFrames.");
DEFINE_PLANNER_SETTING(include_history,
					   "Has groupings of a table count its retired and imported rows too.");
DEFINE_PLANNER_SETTING(use_totals, "Lets the planner answer groupings from totals.");

void
settings_define(void)
{
	define_accelerate_aggregates();
	define_accelerate_windows();
	define_enable_batch_agg();
	define_enable_column_scan();
	define_enable_early_agg();
	define_enable_frame_scan();
	define_include_history();
	define_use_totals();
	DefineCustomBoolVariable("combine_calc.drop_history",
							 "Lets any DROP command remove totals that have history.", NULL,
							 &drop_history, drop_history, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("combine_calc.auto_refresh_rows",
							"Sets the length of log at which totals refresh themselves.",
							"Zero turns that off.", &auto_refresh_rows, DEFAULT_AUTO_REFRESH_ROWS,
							0, INT_MAX, PGC_SUSET, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("combine_calc");
}
