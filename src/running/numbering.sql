CREATE FUNCTION calc_running(source anyelement, order_by text[], group_by text[] DEFAULT NULL)
RETURNS TABLE (item anyelement, previous anyelement, item_number bigint, stream_number bigint, delta numeric,
               running calc, stream_running calc, group_total calc, stream_total calc)
AS 'MODULE_PATHNAME' LANGUAGE c STABLE SUPPORT calc_running_support;
COMMENT ON FUNCTION calc_running(anyelement, text[], text[]) IS
'each row of a table or view, with the row before it and its number in its group and in the whole';

