/*
 * sliding_sum.c
 *	  sliding_sum and sliding_avg.
 *
 * As ordinary aggregates they are calc_agg with another final function.  In a
 * frame, integers and floats keep one exact sum, from which a row is simply
 * subtracted; NaN and the infinities are counted apart.  A numeric sum takes
 * the greatest scale in the frame, which no subtraction can give back, so
 * numerics use calc_agg's queue.
 */
#include "postgres.h"

#include "utils/float.h"

#include "aggregate/context.h"
#include "aggregate/frame.h"
#include "aggregate/row.h"
#include "calc/sum.h"

typedef enum Oddity
{
	ODD_NAN,
	ODD_INFINITY,
	ODD_MINUS_INFINITY,
	ODD_MINUS_ZERO,
	ODDITY_COUNT
} Oddity;

typedef struct MovingSum
{
	Calc *finite; /* has only a count, which is of all values, and a sum */
	int64 oddities[ODDITY_COUNT];
} MovingSum;

static MovingSum *
create_moving_sum(FunctionCallInfo fcinfo, CalcKind kind)
{
	MemoryContext context = aggregate_context(fcinfo);
	MovingSum *moving = MemoryContextAllocZero(context, sizeof(MovingSum));

	moving->finite = MemoryContextAlloc(context, sizeof(Calc));
	calc_init_counted(moving->finite);
	moving->finite->kind = kind;
	moving->finite->has_sum = true;
	return moving;
}

static pg_noinline void
move_unusual_float(MovingSum *moving, double number, int sign)
{
	if (isnan(number))
		moving->oddities[ODD_NAN] += sign;
	else if (isinf(number))
		moving->oddities[number > 0 ? ODD_INFINITY : ODD_MINUS_INFINITY] += sign;
	else if (number == 0)
		moving->oddities[ODD_MINUS_ZERO] += signbit(number) ? sign : 0;
	else
		calc_keep(&moving->finite, sum_add(moving->finite, value_from_float(sign * number)));
}

/* A row enters the frame with sign 1, and leaves with -1. */
static pg_attribute_always_inline Datum
move_row(FunctionCallInfo fcinfo, Oid type, int sign)
{
	bool is_float = type == FLOAT4OID || type == FLOAT8OID;
	MovingSum *moving = (MovingSum *) PG_GETARG_POINTER(0);
	Calc *finite;
	CalcValue value;

	if (PG_ARGISNULL(0))
		moving = create_moving_sum(fcinfo, is_float ? KIND_FLOAT : KIND_EXACT);
	if (PG_ARGISNULL(1))
		PG_RETURN_POINTER(moving);

	finite = moving->finite;
	finite->count += sign;
	value = row_read_value(type, PG_GETARG_DATUM(1));
	if (!is_float)
		finite->sum_head += sign * (int128) value.word;
	else if (value_float(value) == 0 ||
			 !float_head_add_quickly(&finite->sum_head, finite->sum_scale,
									 sign * value_float(value)))
		move_unusual_float(moving, value_float(value), sign);
	PG_RETURN_POINTER(moving);
}

#define MOVING_STEPS(name, type)                                                                   \
	PG_FUNCTION_INFO_V1(sliding_sum_enter_##name);                                                 \
	Datum sliding_sum_enter_##name(PG_FUNCTION_ARGS)                                               \
	{                                                                                              \
		return move_row(fcinfo, type, 1);                                                          \
	}                                                                                              \
	PG_FUNCTION_INFO_V1(sliding_sum_leave_##name);                                                 \
	Datum sliding_sum_leave_##name(PG_FUNCTION_ARGS)                                               \
	{                                                                                              \
		return move_row(fcinfo, type, -1);                                                         \
	}                                                                                              \
	extern int no_such_variable

MOVING_STEPS(int2, INT2OID);
MOVING_STEPS(int4, INT4OID);
MOVING_STEPS(int8, INT8OID);
MOVING_STEPS(float4, FLOAT4OID);
MOVING_STEPS(float8, FLOAT8OID);

/* Each *_total() gives a calc with the sum to report, or NULL where there is no value. */
static inline const Calc *
state_total(NullableDatum state, Calc *scratch)
{
	const Calc *calc = (Calc *) DatumGetPointer(state.value);

	return state.isnull || calc->count == 0 || !calc->has_sum ? NULL : calc;
}

static inline const Calc *
moving_total(NullableDatum state, Calc *scratch)
{
	const MovingSum *moving = (MovingSum *) DatumGetPointer(state.value);
	const int64 *oddities;
	double only;

	if (state.isnull || moving->finite->count == 0)
		return NULL;
	oddities = moving->oddities;
	if (oddities[ODD_NAN] > 0 || (oddities[ODD_INFINITY] > 0 && oddities[ODD_MINUS_INFINITY] > 0))
		only = get_float8_nan();
	else if (oddities[ODD_INFINITY] > 0)
		only = get_float8_infinity();
	else if (oddities[ODD_MINUS_INFINITY] > 0)
		only = -get_float8_infinity();
	else if (oddities[ODD_MINUS_ZERO] == moving->finite->count)
		only = -0.0;
	else
		return moving->finite;

	calc_init(scratch);
	return calc_add(scratch, &(CalcRow){.value = value_from_float(only), .summed = true});
}

/* As with sum(), finite values that add up past the range are an error, and -0s give -0. */
static inline double
checked_float_sum(const Calc *total, double sum)
{
	if (unlikely(isinf(sum)) && sum_is_finite_float(total))
		float_overflow_error();
	if (unlikely(sum == 0) && calc_has(total, SLOT_MAX) &&
		value_compare(calc_get(total, SLOT_MAX), value_from_float(-0.0)) == 0)
		return -0.0;
	return sum;
}

/* Anyone can call a final function, with a state of the other kind. */
static inline void
check_float_total(const Calc *total)
{
	if (unlikely(total->kind != KIND_FLOAT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the state does not hold a float sum"));
}

static inline Datum
sum_as_float8(const Calc *total)
{
	check_float_total(total);
	return Float8GetDatum(checked_float_sum(total, sum_to_double(total, 1)));
}

static Datum
sum_as_float4(const Calc *total)
{
	FloatSum sum;

	check_float_total(total);
	if (!sum_is_finite_float(total))
		return Float4GetDatum((float) sum_to_double(total, 1));
	sum_get_float(total, &sum);
	return Float4GetDatum((float) checked_float_sum(total, float_sum_to_real(&sum)));
}

static Datum
sum_as_int8(const Calc *total)
{
	CalcValue sum = sum_value(total);

	if (sum.tag != 0)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
	return Int64GetDatum(sum.word);
}

static Datum
sum_as_numeric(const Calc *total)
{
	return NumericGetDatum(value_to_numeric(sum_value(total)));
}

static Datum
avg_as_float8(const Calc *total)
{
	check_float_total(total);
	return Float8GetDatum(sum_to_double(total, total->count));
}

static Datum
avg_as_numeric(const Calc *total)
{
	return NumericGetDatum(value_to_numeric(sum_mean(total)));
}

/* sliding.sql builds these names. */
#define FINAL(result, source)                                                                      \
	PG_FUNCTION_INFO_V1(sliding_##result##_of_##source);                                           \
	Datum sliding_##result##_of_##source(PG_FUNCTION_ARGS)                                         \
	{                                                                                              \
		Calc scratch;                                                                              \
		const Calc *total = source##_total(fcinfo->args[0], &scratch);                             \
                                                                                                   \
		if (total == NULL)                                                                         \
			PG_RETURN_NULL();                                                                      \
		return result(total);                                                                      \
	}                                                                                              \
	extern int no_such_variable

FINAL(sum_as_int8, state);
FINAL(sum_as_int8, moving);
FINAL(sum_as_numeric, state);
FINAL(sum_as_numeric, moving);
FINAL(sum_as_numeric, frame);
FINAL(sum_as_float4, state);
FINAL(sum_as_float4, moving);
FINAL(sum_as_float8, state);
FINAL(sum_as_float8, moving);
FINAL(avg_as_numeric, state);
FINAL(avg_as_numeric, moving);
FINAL(avg_as_numeric, frame);
FINAL(avg_as_float8, state);
FINAL(avg_as_float8, moving);
