-- How totals are read, and what they report.

CREATE FUNCTION calc_totals_handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
CREATE FOREIGN DATA WRAPPER combine_calc HANDLER calc_totals_handler;
CREATE SERVER combine_calc FOREIGN DATA WRAPPER combine_calc;
COMMENT ON FUNCTION calc_totals_handler IS 'internal: the scan behind a totals view';
COMMENT ON FOREIGN DATA WRAPPER combine_calc IS 'internal: the scan behind a totals view';
COMMENT ON SERVER combine_calc IS 'internal: the scan behind a totals view';

CREATE FUNCTION calc_totals_create(name text, query text, populate boolean) RETURNS regclass
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_totals_create(text, text, boolean) IS
    'makes a totals view; with populate => false, leaves it for the next refresh to fill';

CREATE FUNCTION calc_totals_tick(internal) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c COST 0.001;
COMMENT ON FUNCTION calc_totals_tick IS 'internal: counts a row that long work has read';

CREATE FUNCTION calc_totals_report()
RETURNS TABLE (
    name regclass,
    source regclass,
    pending_rows bigint,
    last_refresh timestamptz,
    frozen_before timestamptz,
    stale_partitions integer,
    dirty_groups bigint,
    stale_reason text,
    stored_groups bigint,
    size_bytes bigint,
    refresh_duration interval
) AS 'MODULE_PATHNAME', 'calc_totals_status_rows' LANGUAGE c STABLE ROWS 10;
COMMENT ON FUNCTION calc_totals_report IS 'internal: the rows of calc_totals_status';
COMMENT ON FUNCTION calc_totals_status_rows IS 'internal: the first columns of calc_totals_status';
COMMENT ON FUNCTION calc_totals_queue IS 'internal: the condition of a trigger that 1.0 made';

CREATE OR REPLACE VIEW calc_totals_status AS SELECT * FROM calc_totals_report();
COMMENT ON VIEW calc_totals_status IS
    'the source, pending work and last refresh of each totals view that the user may read';

-- Writers, readers and a restore by an ordinary role need these, whatever the default privileges.
GRANT SELECT ON calc_totals_status TO PUBLIC;
GRANT USAGE ON FOREIGN SERVER combine_calc TO PUBLIC;
GRANT EXECUTE ON FUNCTION calc_totals_queue, calc_totals_tick, calc_totals_report TO PUBLIC;
