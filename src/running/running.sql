-- Running values

CREATE FUNCTION calc_running_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_running_support(internal) IS
'internal: tells the planner that calc_running returns as many rows as its source has';

-- Parallel unsafe, as the source may be a view of anything.
CREATE FUNCTION calc_running(source anyelement, value text, order_by text[], group_by text[] DEFAULT NULL)
RETURNS TABLE (item anyelement, previous anyelement, item_number bigint, stream_number bigint, delta numeric,
               running calc, stream_running calc, group_total calc, stream_total calc)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE SUPPORT calc_running_support;
COMMENT ON FUNCTION calc_running(anyelement, text, text[], text[]) IS
'each row of a table or view, with the row before it and the running and final totals of its group and of the whole';

