/*
 * settings.h
 *	  The settings combine_calc.*.
 */
#ifndef COMBINE_CALC_SETTINGS_H
#define COMBINE_CALC_SETTINGS_H

extern bool accelerate_aggregates;
extern bool accelerate_windows;
extern bool drop_history;
extern bool enable_batch_agg;
extern bool enable_column_scan;
extern bool enable_early_agg;
extern bool enable_frame_scan;
extern bool include_history;
extern bool use_totals;
extern int auto_refresh_rows;

extern void settings_define(void);

#endif /* COMBINE_CALC_SETTINGS_H */
