-- Writers, pollers and readers of a stream, each with only its own grant.
CREATE ROLE regress_stream_owner;
CREATE ROLE regress_stream_writer;
CREATE ROLE regress_stream_poller;
CREATE ROLE regress_stream_reader;
CREATE SCHEMA "Odd {0} schema" AUTHORIZATION regress_stream_owner;
GRANT USAGE ON SCHEMA "Odd {0} schema" TO PUBLIC;
\set stream '"Odd {0} schema"."it''s"'

SET ROLE regress_stream_owner;
CREATE DOMAIN "Odd {0} schema"."{1}" AS int CHECK (VALUE > 0);
SELECT calc_stream_create(:'stream', calc_batch(2), value_type => '"Odd {0} schema"."{1}"');
GRANT INSERT ON :stream TO regress_stream_writer;
GRANT SELECT, DELETE ON :stream TO regress_stream_poller;
GRANT SELECT ON :stream TO regress_stream_reader;

SET ROLE regress_stream_writer;
INSERT INTO :stream (value, payload) VALUES (1, '1'), (2, '2'), (4, '4');
SELECT count(*) FROM calc_stream_status;
SELECT calc_stream_poll(:'stream');

SET ROLE regress_stream_reader;
SELECT stream, waiting_events FROM calc_stream_status;
SELECT calc_stream_flush(:'stream');

-- The poller's search_path decides nothing.
SET ROLE regress_stream_poller;
CREATE TEMP TABLE new_rows (trap int);
SET search_path = pg_temp;
SELECT public.calc_sum(calc), payload FROM public.calc_stream_poll(:'stream');
RESET search_path;
DROP TABLE new_rows;
INSERT INTO :stream DEFAULT VALUES;
TABLE "Odd {0} schema"."it's_calc_messages";

-- Open windows follow a rename and a new owner.
RESET ROLE;
ALTER TABLE :stream RENAME TO renamed;
ALTER TABLE "Odd {0} schema".renamed OWNER TO regress_stream_writer;
SET ROLE regress_stream_poller;
SELECT calc_sum(calc), payload FROM calc_stream_flush('"Odd {0} schema".renamed');

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA "Odd {0} schema" CASCADE;
DROP ROLE regress_stream_owner, regress_stream_writer, regress_stream_poller, regress_stream_reader;
