-- A poll touches what is new or due. Rows are counted, as times would vary.
CREATE FUNCTION at(float8) RETURNS timestamptz RETURN to_timestamp(1704067200 + $1);

-- The rows of a table that a poll reads, and those that it writes.
CREATE FUNCTION cost(part regclass, second float8, OUT read bigint, OUT written bigint) LANGUAGE plpgsql AS $$
DECLARE
    sign int;
BEGIN
    SELECT 0, 0 INTO read, written;
    FOREACH sign IN ARRAY '{-1, 1}'::int[] LOOP
        SELECT read + sign * (seq_tup_read + idx_tup_fetch), written + sign * n_tup_ins INTO read, written
        FROM pg_stat_xact_user_tables WHERE relid = part;
        PERFORM FROM calc_stream_poll('s', at(second), max_windows => 1) WHERE sign = -1;
    END LOOP;
END $$;

SELECT calc_stream_create('s', calc_hop('1000 s', '10 s'));
INSERT INTO s (key, at, payload) SELECT n % 100, at(n / 100.0), '1' FROM generate_series(0, 4999) n;
INSERT INTO s (at) SELECT at(5000 + n) FROM generate_series(1, 1000) n;
SELECT count(*) FROM calc_stream_poll('s', at(51), max_windows => 0);

-- Nothing new or due: the only row read is the one that shows that something is open.
SELECT part, (cost(part, 52)).read
FROM unnest('{s, s_calc_open, s_calc_messages}'::regclass[]) part;

-- One new event rewrites its key's latest slices, and no message.
INSERT INTO s (key, at, payload) VALUES ('7', at(52), '1');
SELECT * FROM cost('s_calc_open', 53);
INSERT INTO s (key, at, payload) VALUES ('7', at(53), '1');
SELECT * FROM cost('s_calc_messages', 54);

-- Of 500 ready windows, it reads the one that it returns.
SELECT * FROM cost('s_calc_ready', 55);
DROP TABLE s;

-- Messages pass through memory, and go to their table only beyond their share of work_mem.
SELECT calc_stream_create('s', calc_tumble('10 s'));
INSERT INTO s (at, payload) SELECT at(1), '1' FROM generate_series(1, 5000);
SET work_mem = '64MB';
SELECT written FROM cost('s_calc_messages', 10);
SET work_mem = '64kB';
INSERT INTO s (at, payload) SELECT at(11), '1' FROM generate_series(1, 5000);
SELECT written > 4900 AS nearly_all FROM cost('s_calc_messages', 20);
DROP TABLE s;

-- The sorts and buffers share work_mem. Each key has a window to return and one to save.
CREATE TABLE readings (kilobytes numeric);
CREATE FUNCTION take_reading() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO readings SELECT sum(used_bytes) / 1024 FROM pg_backend_memory_contexts;
    RETURN NULL;
END $$;
SELECT calc_stream_create('s', calc_tumble('10 s'));
CREATE TRIGGER measure BEFORE INSERT ON s_calc_open EXECUTE FUNCTION take_reading();
INSERT INTO s (key, at, payload)
SELECT n, at(second), to_json(repeat('x', 100)) FROM generate_series(1, 12000) n, unnest('{1, 11}'::int[]) second;
SET work_mem = '4MB';
SELECT sum(used_bytes) / 1024 AS before FROM pg_backend_memory_contexts \gset
SELECT count(*), sum(events) FROM calc_stream_poll('s', at(12));
SELECT max(kilobytes) - :before < 4096 AS within_work_mem FROM readings;

DROP TABLE s, readings;
DROP FUNCTION cost, at, take_reading;
