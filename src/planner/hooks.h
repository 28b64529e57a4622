/*
 * hooks.h
 *	  Every hook that we set in the server.
 */
#ifndef COMBINE_CALC_HOOKS_H
#define COMBINE_CALC_HOOKS_H

extern void hooks_install(void);

#endif /* COMBINE_CALC_HOOKS_H */
