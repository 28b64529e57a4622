/*
 * join_reader.c
 *	  Doing the work of a Hash Join node, a batch of its outer rows at a time.
 *
 * It gives the node's rows in the node's order, and evaluates nothing for a row that the join
 * drops.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/expression.h"
#include "plan_nodes/batch/batch_source.h"
#include "plan_nodes/batch/join_reader.h"
#include "plan_nodes/batch/join_table.h"
#include "plan_nodes/batch/key_table.h"
#include "vector/word.h"

struct JoinReader
{
	PlanState *node;
	JoinType type;
	JoinTable *table;
	bool takes_one; /* match of an outer row */
	int nkeys;
	List *outer_expressions; /* the keys, and then columns */

	/* Its columns are numbered as the outer child's, and those of the inner come after. */
	BatchProgram *program;
	int outer_columns;
	int *sources; /* for each of its inputs, the place among the outer vectors or the table's */

	/* The outer rows from `next_outer` on have yet to be paired with these and later matches. */
	RowBatch outer;
	int next_outer;
	int matches[BATCH_ROWS];

	/* The pairs from `next_pair` on have yet to be evaluated. */
	int npairs;
	int next_pair;
	int outer_rows[BATCH_ROWS];
	int inner_rows[BATCH_ROWS];
};

static const Var *
plain_column(const Expr *expr)
{
	while (IsA(expr, RelabelType))
		expr = ((const RelabelType *) expr)->arg;
	return IsA(expr, Var) ? (const Var *) expr : NULL;
}

static bool
compares_bytes(const OpExpr *clause)
{
	Oid type = exprType(linitial(clause->args));

	if (clause->opfuncid == F_TEXTEQ)
		return OidIsValid(clause->inputcollid) &&
			   get_collation_isdeterministic(clause->inputcollid);
	if (clause->opfuncid == F_UUID_EQ)
		return true;
	return word_kind(type) == WORD_INTEGER &&
		   words_compare_alike(type, exprType(lsecond(clause->args))) &&
		   get_op_opfamily_strategy(clause->opno,
									lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf) ==
			   BTEqualStrategyNumber;
}

static bool
has_subplan(Node *node, void *unused)
{
	return node != NULL && (IsA(node, SubPlan) || expression_tree_walker(node, has_subplan, NULL));
}

static bool
can_batch(Node *exprs)
{
	return !has_subplan(exprs, NULL) && !contain_volatile_functions(exprs);
}

/* The server does not call the comparisons of numerics leakproof, but they raise no error. */
static bool
may_fail(Node *condition)
{
	const OpExpr *comparison = (const OpExpr *) condition;

	if (IsA(comparison, OpExpr) && comparison->opno < FirstGenbkiObjectId &&
		op_in_opfamily(comparison->opno,
					   lookup_type_cache(NUMERICOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf))
		return contain_leaked_vars((Node *) comparison->args);
	return contain_leaked_vars(condition);
}

/*
 * We read the inner rows once for all scans; even if there is no outer row, which the server would
 * not; and once more if they prove too many.  So that must show in nothing, not even an error.
 */
static bool
is_plain_inner(const Plan *hash)
{
	const Plan *scan = outerPlan(hash);
	List *exprs = list_concat(get_tlist_exprs(scan->targetlist, true), scan->qual);
	ListCell *cell;

	foreach(cell, exprs)
		if (!can_batch(lfirst(cell)) || may_fail(lfirst(cell)))
			return false;
	return (IsA(scan, SeqScan) || IsA(scan, IndexScan) || IsA(scan, IndexOnlyScan) ||
			IsA(scan, BitmapHeapScan) || is_plan_of_batch_source(scan)) &&
		   !scan->parallel_aware && bms_is_empty(hash->allParam) &&
		   scan->plan_rows * (scan->plan_width + 4 * sizeof(Datum)) <
			   (double) get_hash_memory_limit();
}

bool
join_can_be_batched(const Plan *node)
{
	const HashJoin *plan = (const HashJoin *) node;
	JoinType type;
	ListCell *cell;

	if (!IsA(node, HashJoin) || node->parallel_aware ||
		list_length(plan->hashclauses) > MAX_TABLE_KEYS)
		return false;
	type = plan->join.jointype;
	if (type != JOIN_INNER && (plan->join.joinqual != NIL ||
							   (type != JOIN_LEFT && type != JOIN_SEMI && type != JOIN_ANTI)))
		return false;
	foreach(cell, plan->hashclauses)
		if (!compares_bytes(lfirst(cell)) ||
			plain_column(list_nth(((Hash *) innerPlan(plan))->hashkeys,
								  foreach_current_index(cell))) == NULL)
			return false;
	return can_batch((Node *) list_make4(plan->hashkeys, plan->join.joinqual, node->qual,
										 node->targetlist)) &&
		   is_plain_inner(innerPlan(node));
}

static Node *
as_one_relation(Node *node, const int *outer_columns)
{
	Var *column;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, as_one_relation, unconstify(int *, outer_columns));
	column = copyObject((Var *) node);
	if (column->varno == INNER_VAR)
		column->varattno = (AttrNumber) (column->varattno + *outer_columns);
	column->varno = 1;
	return (Node *) column;
}

static void
make_program(JoinReader *reader, List *expressions)
{
	const Join *plan = (const Join *) reader->node->plan;
	Node *outputs = replace_columns(expressions, get_tlist_exprs(plan->plan.targetlist, true));
	Node *conditions = (Node *) list_concat_copy(plan->joinqual, plan->plan.qual);

	reader->program = program_create((List *) as_one_relation(conditions, &reader->outer_columns),
									 (List *) as_one_relation(outputs, &reader->outer_columns),
									 reader->node->state);
}

/* Finds where each input comes from, and reads the inner rows. */
static JoinTable *
build_table(JoinReader *reader)
{
	const BatchProgram *program = reader->program;
	PlanState *hash = innerPlanState(reader->node);
	AttrNumber *columns = palloc(sizeof(AttrNumber) * (reader->nkeys + program->ncolumns));
	int ncolumns = 0;
	JoinTable *table;
	ListCell *cell;

	foreach(cell, ((Hash *) hash->plan)->hashkeys)
		columns[ncolumns++] = plain_column(lfirst(cell))->varattno;
	reader->sources = palloc(sizeof(int) * program->ncolumns);
	for (int n = 0; n < program->ncolumns; n++)
	{
		if (program->columns[n] > reader->outer_columns)
		{
			reader->sources[n] = ncolumns - reader->nkeys;
			columns[ncolumns++] = (AttrNumber) (program->columns[n] - reader->outer_columns);
			continue;
		}
		reader->sources[n] = list_length(reader->outer_expressions);
		reader->outer_expressions =
			lappend(reader->outer_expressions,
					makeVarFromTargetEntry(1, list_nth(outerPlan(reader->node->plan)->targetlist,
													   program->columns[n] - 1)));
	}
	if (hash->instrument != NULL)
		InstrStartNode(hash->instrument);
	table = join_table_build(outerPlanState(hash), reader->nkeys, ncolumns, columns,
							 get_hash_memory_limit());
	if (hash->instrument != NULL)
		InstrStopNode(hash->instrument, table != NULL ? join_table_rows(table) : 0);
	return table;
}

JoinReader *
join_reader_create(PlanState *node, List *expressions)
{
	const HashJoin *plan = (const HashJoin *) node->plan;
	JoinReader *reader;

	if (node->state->es_epq_active != NULL || !join_can_be_batched(node->plan))
		return NULL;
	reader = palloc0(sizeof(JoinReader));
	reader->node = node;
	reader->type = plan->join.jointype;
	reader->nkeys = list_length(plan->hashkeys);
	reader->outer_columns = list_length(outerPlan(plan)->targetlist);
	reader->outer_expressions =
		(List *) as_one_relation((Node *) plan->hashkeys, &reader->outer_columns);
	make_program(reader, expressions);
	reader->table = build_table(reader);
	if (reader->table != NULL)
	{
		/* Where the inner side is unique only under other conditions, all matches must be tried. */
		reader->takes_one = reader->type == JOIN_SEMI || reader->type == JOIN_ANTI ||
							(plan->join.inner_unique && plan->join.joinqual == NIL) ||
							join_table_is_unique(reader->table);
		return reader;
	}
	join_reader_free(reader);
	ExecReScan(outerPlanState(innerPlanState(node)));
	return NULL;
}

void
join_reader_free(JoinReader *reader)
{
	program_free(reader->program);
}

List *
join_reader_outer_expressions(const JoinReader *reader)
{
	return reader->outer_expressions;
}

bool
join_reader_is_empty(const JoinReader *reader)
{
	return join_table_rows(reader->table) == 0 &&
		   (reader->type == JOIN_INNER || reader->type == JOIN_SEMI);
}

void
join_reader_take(JoinReader *reader, RowBatch outer)
{
	reader->outer = outer;
	reader->next_outer = reader->npairs = reader->next_pair = 0;
	if (outer.count == 0)
		return;

	/* No key is a numeric, so this takes no memory. */
	for (int n = 0; n < reader->nkeys; n++)
		vector_flatten(outer.vectors[n], outer.count, NULL);
	join_table_probe(reader->table, outer.vectors, outer.count, reader->matches);
}

static inline bool
keeps_row(JoinType type, int match)
{
	return match != NO_INNER_ROW ? type != JOIN_ANTI : type == JOIN_LEFT || type == JOIN_ANTI;
}

/* Each outer row is done with at its first match, so one call takes them all. */
static int
pair_with_first_matches(JoinReader *reader)
{
	int steps[] = {keeps_row(reader->type, NO_INNER_ROW + 1),
				   keeps_row(reader->type, NO_INNER_ROW)};
	int npairs = 0;

	for (int row = reader->next_outer, count = reader->outer.count; row < count; row++)
	{
		int match = reader->matches[row];

		reader->outer_rows[npairs] = row;
		reader->inner_rows[npairs] = match;
		npairs += steps[match == NO_INNER_ROW];
	}
	reader->next_outer = reader->outer.count;
	return npairs;
}

static int
pair_with_all_matches(JoinReader *reader)
{
	int row = reader->next_outer;
	int npairs = 0;

	while (row < reader->outer.count && npairs < (int) BATCH_ROWS)
	{
		int match = reader->matches[row];

		reader->outer_rows[npairs] = row;
		reader->inner_rows[npairs] = match;
		npairs += keeps_row(reader->type, match);
		reader->matches[row] = join_table_next_match(reader->table, match);
		row += reader->matches[row] == NO_INNER_ROW;
	}
	reader->next_outer = row;
	return npairs;
}

static void
make_pairs(JoinReader *reader)
{
	reader->npairs =
		reader->takes_one ? pair_with_first_matches(reader) : pair_with_all_matches(reader);
	reader->next_pair = 0;
}

static void
fill_inputs(const JoinReader *reader, int count)
{
	const BatchProgram *program = reader->program;

	for (int n = 0; n < program->ncolumns; n++)
	{
		if (program->columns[n] > reader->outer_columns)
			join_table_read(reader->table, reader->sources[n],
							reader->inner_rows + reader->next_pair, count, program->inputs[n]);
		else if (reader->takes_one)
			vector_keep(program->inputs[n], reader->outer.vectors[reader->sources[n]],
						reader->outer_rows + reader->next_pair, count);
		else
			vector_gather(program->inputs[n], reader->outer.vectors[reader->sources[n]],
						  reader->outer_rows + reader->next_pair, count);
	}
}

bool
join_reader_next(JoinReader *reader, RowBatch *batch)
{
	for (;;)
	{
		int count;

		CHECK_FOR_INTERRUPTS();
		if (reader->next_pair == reader->npairs)
			make_pairs(reader);
		count = reader->npairs - reader->next_pair;
		if (count == 0)
			return false;
		fill_inputs(reader, count);
		*batch = reader->outer;
		batch->vectors = reader->program->outputs;
		batch->count = program_run(reader->program, &count);
		reader->next_pair += count;
		if (((const Join *) reader->node->plan)->joinqual != NIL)
			InstrCountFiltered1(reader->node, count - batch->count);
		else
			InstrCountFiltered2(reader->node, count - batch->count);
		if (batch->count > 0)
			return true;
	}
}
