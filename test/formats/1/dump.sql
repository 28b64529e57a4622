
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE EXTENSION IF NOT EXISTS combine_calc WITH SCHEMA public;

COMMENT ON EXTENSION combine_calc IS 'count, sum, min, max, first and last as one state that combines exactly';

SET default_tablespace = '';

CREATE TABLE public.readings (
    id integer,
    sensor text,
    at timestamp with time zone,
    temp double precision,
    cost numeric
)
PARTITION BY RANGE (at);

SET default_table_access_method = heap;

CREATE MATERIALIZED VIEW public.balances AS
 SELECT (calc_running.item).id AS id,
    calc_running.delta,
    calc_running.running
   FROM public.calc_running(NULL::public.readings, 'cost'::text, '{"id DESC"}'::text[], '{sensor}'::text[]) calc_running(item, previous, item_number, stream_number, delta, running, stream_running, group_total, stream_total)
  WITH NO DATA;

CREATE TABLE public.batches (
    key text DEFAULT ''::text,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    value numeric,
    id text,
    payload xml,
    seq bigint NOT NULL,
    CONSTRAINT batches_check CHECK (public.calc_stream_admits(key, at, value, id, payload))
);

CREATE TABLE public.batches_calc_messages (
    spool bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    seq bigint NOT NULL,
    number bigint NOT NULL,
    id text,
    calc public.calc,
    payload text NOT NULL
);

CREATE TABLE public.batches_calc_open (
    due timestamp with time zone NOT NULL,
    number bigint NOT NULL,
    events bigint NOT NULL,
    spool bigint,
    key text,
    state bytea NOT NULL
);

CREATE TABLE public.batches_calc_progress (
    only_row boolean DEFAULT true NOT NULL,
    watermark timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    greatest_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    last_number bigint DEFAULT 0 NOT NULL,
    CONSTRAINT batches_calc_progress_only_row_check CHECK (only_row)
);

CREATE TABLE public.batches_calc_ready (
    key text,
    window_start timestamp with time zone,
    window_end timestamp with time zone,
    reason text,
    events bigint,
    calc public.calc,
    first_id text,
    payload text,
    number bigint NOT NULL
);

ALTER TABLE public.batches ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.batches_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.brief (
    key text NOT NULL COLLATE pg_catalog."C",
    calc public.calc NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    updated_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE public.brief_calc_tokens (
    key text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone NOT NULL
);

CREATE TABLE public.calcs (
    id integer NOT NULL,
    value public.calc
);

CREATE SEQUENCE public.calcs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.calcs_id_seq OWNED BY public.calcs.id;

CREATE TABLE public.daily (
    key text NOT NULL COLLATE pg_catalog."C",
    calc public.calc NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    updated_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE public.daily_calc_tokens (
    key text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone NOT NULL
);

CREATE TABLE public.day_1 (
    id integer,
    sensor text,
    at timestamp with time zone,
    temp double precision,
    cost numeric
);

CREATE TABLE public.day_2 (
    id integer,
    sensor text,
    at timestamp with time zone,
    temp double precision,
    cost numeric
);

CREATE TABLE public.hops (
    key text DEFAULT ''::text,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    value double precision,
    id text,
    payload json,
    seq bigint NOT NULL,
    CONSTRAINT hops_check CHECK (public.calc_stream_admits(key, at, value, id, payload))
);

CREATE TABLE public.hops_calc_messages (
    spool bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    seq bigint NOT NULL,
    number bigint NOT NULL,
    id text,
    calc public.calc,
    payload text NOT NULL
);

CREATE TABLE public.hops_calc_open (
    due timestamp with time zone NOT NULL,
    number bigint NOT NULL,
    events bigint NOT NULL,
    spool bigint,
    key text,
    state bytea NOT NULL
);

CREATE TABLE public.hops_calc_progress (
    only_row boolean DEFAULT true NOT NULL,
    watermark timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    greatest_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    last_number bigint DEFAULT 0 NOT NULL,
    CONSTRAINT hops_calc_progress_only_row_check CHECK (only_row)
);

CREATE TABLE public.hops_calc_ready (
    key text,
    window_start timestamp with time zone,
    window_end timestamp with time zone,
    reason text,
    events bigint,
    calc public.calc,
    first_id text,
    payload text,
    number bigint NOT NULL
);

ALTER TABLE public.hops ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.hops_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.policies (
    id integer NOT NULL,
    value public.calc_policy
);

CREATE SEQUENCE public.policies_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.policies_id_seq OWNED BY public.policies.id;

CREATE VIEW public.sliding AS
 SELECT readings.id,
    public.sliding_max(readings.temp) OVER w AS sliding_max,
    public.sliding_sum(readings.temp) OVER w AS sliding_sum,
    public.first_by(readings.sensor, readings.at) OVER w AS first_by
   FROM public.readings
  WINDOW w AS (ORDER BY readings.id ROWS 2 PRECEDING);

CREATE VIEW public.totals AS
SELECT
    NULL::text AS sensor,
    NULL::timestamp with time zone AS day,
    NULL::public.calc AS temp,
    NULL::bigint AS n,
    NULL::numeric AS cost,
    NULL::numeric AS mean,
    NULL::timestamp with time zone AS latest;

CREATE TABLE public.totals_calc_dirty (
    leaf oid,
    key_1 text,
    key_2 timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');

ALTER TABLE ONLY public.totals_calc_dirty REPLICA IDENTITY FULL;

CREATE TABLE public.totals_calc_ledger (
    ticket uuid DEFAULT gen_random_uuid() NOT NULL,
    frozen_before timestamp with time zone,
    refreshed_at timestamp with time zone,
    written_in xid,
    leaves oid[],
    fingerprints bigint[]
)
WITH (fillfactor='85');

ALTER TABLE ONLY public.totals_calc_ledger REPLICA IDENTITY FULL;

CREATE TABLE public.totals_calc_log (
    leaf oid,
    key_1 text,
    key_2 timestamp with time zone,
    total_1 public.calc,
    total_2 bigint,
    total_3 public.calc,
    total_4 public.calc,
    total_5 timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');

ALTER TABLE ONLY public.totals_calc_log REPLICA IDENTITY FULL;

CREATE VIEW public.totals_calc_query AS
 SELECT readings.sensor,
    public.calc_bucket('1 day'::interval, readings.at) AS day,
    public.calc_agg(readings.temp, readings.at) AS temp,
    count(*) AS n,
    sum(readings.cost) AS cost,
    avg(readings.id) FILTER (WHERE (readings.cost > (2)::numeric)) AS mean,
    max(readings.at) AS latest
   FROM public.readings
  WHERE (readings.id >= 0)
  GROUP BY readings.sensor, (public.calc_bucket('1 day'::interval, readings.at));

CREATE TABLE public.totals_calc_stored (
    leaf oid,
    key_1 text,
    key_2 timestamp with time zone,
    total_1 public.calc,
    total_2 bigint,
    total_3 public.calc,
    total_4 public.calc,
    total_5 timestamp with time zone
)
WITH (fillfactor='85');

ALTER TABLE ONLY public.totals_calc_stored REPLICA IDENTITY FULL;

CREATE MATERIALIZED VIEW public.windows AS
 SELECT readings.sensor,
    public.calc_windows(public.calc_tumble('1 day'::interval), readings.cost, readings.at) AS calc_windows
   FROM public.readings
  GROUP BY readings.sensor
  WITH NO DATA;

ALTER TABLE ONLY public.readings ATTACH PARTITION public.day_1 FOR VALUES FROM ('2024-01-01 00:00:00+00') TO ('2024-01-02 00:00:00+00');

ALTER TABLE ONLY public.readings ATTACH PARTITION public.day_2 FOR VALUES FROM ('2024-01-02 00:00:00+00') TO ('2024-01-03 00:00:00+00');

ALTER TABLE ONLY public.calcs ALTER COLUMN id SET DEFAULT nextval('public.calcs_id_seq'::regclass);

ALTER TABLE ONLY public.policies ALTER COLUMN id SET DEFAULT nextval('public.policies_id_seq'::regclass);

COPY public.batches (key, at, value, id, payload, seq) FROM stdin;
other	2024-01-01 00:00:15+00	100	\N	\N	5
\.

COPY public.batches_calc_messages (spool, at, seq, number, id, calc, payload) FROM stdin;
2	2024-01-01 00:00:12+00	4	3	b4	{"count": 1, "sum": 4, "min": 4, "max": 4, "first": 4, "last": 4, "first_at": "2024-01-01T00:00:12Z", "last_at": "2024-01-01T00:00:12Z", "first_seq": 4, "last_seq": 4}	<n>4</n>
\.

COPY public.batches_calc_open (due, number, events, spool, key, state) FROM stdin;
2024-01-01 00:01:12+00	4	1	2	k	\\x01020002b0d5d5a05b000002b0d5d5a05b000002b0d5d933e200000000000000000000000000000000010000000401000000020002b0d5d5a05b000000000000000004000000026234
\.

COPY public.batches_calc_progress (only_row, watermark, greatest_at, last_number) FROM stdin;
t	2024-01-01 00:00:14+00	2024-01-01 00:00:12+00	4
\.

COPY public.batches_calc_ready (key, window_start, window_end, reason, events, calc, first_id, payload, number) FROM stdin;
\.

COPY public.brief (key, calc, created_at, updated_at) FROM stdin;
mon	{"count": 1}	2026-12-25 20:36:35.650707+00	2026-12-25 20:36:35.650707+00
\.

COPY public.brief_calc_tokens (key, token, seen_at) FROM stdin;
\.

COPY public.calcs (id, value) FROM stdin;
1	{}
2	{"count": 0}
3	{"max": 5}
4	{"count": 9223372036854775807, "sum": -0.000000000000000001, "min": -9223372036854775808}
5	{"sum": 10000000000000000000000000000000000000000, "min": 0.000000000000000000000000000001, "max": "NaN", "first": "-Infinity"}
6	{"first": "naïve \\"text\\"\\n", "last": {"a": true, "b": [1, null]}}
7	{"count": 16, "sum": 120, "min": 0, "max": 15, "first": 0, "last": 15}
8	{"count": 16, "sum": 150.00, "min": 0.00, "max": 18.75, "first": 0.00, "last": 18.75, "first_at": "2024-01-01T00:00:00Z", "last_at": "2024-01-02T21:00:00Z"}
9	{"count": 16, "sum": 15000000000000000000.00, "min": 0.00, "max": 1875000000000000000.00, "first": 0.00, "last": 1875000000000000000.00, "first_seq": 0, "last_seq": 15}
10	{"count": 16, "sum": 12, "min": 0, "max": 1.5, "first": 0, "last": 1.5, "first_at": "2024-01-01T00:00:00Z", "last_at": "2024-01-02T21:00:00Z", "first_seq": 0, "last_seq": -15, "kind": "float8", "sum_exact": "0x600000000000001p-55"}
11	{"count": 16, "sum": 12.000000022351742, "min": 0, "max": 1.5, "first": 0, "last": 1.5, "first_at": "2024-01-01T00:00:00Z", "last_at": "2024-01-02T00:00:00Z", "kind": "float8"}
12	{"count": 16, "first": "s0", "last": "s1", "first_at": "2024-01-01T00:00:00Z", "last_at": "2024-01-02T21:00:00Z"}
13	{"count": 2, "sum": 0, "min": "-0", "max": 0, "first": "-0", "last": 0, "first_seq": 0, "last_seq": 0, "kind": "float8"}
14	{"count": 3, "sum": 1e+300, "min": -1.5, "max": 1e+300, "first": 1e+300, "last": -1.5, "kind": "float8", "sum_exact": "0x5f90f22001d66ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffa0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001p-1074"}
15	{"count": 2, "sum": 339999999999999990000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000, "min": 1.7e+308, "max": 1.7e+308, "first": 1.7e+308, "last": 1.7e+308, "kind": "float8", "sum_exact": "0xf2168983b9dbbp973"}
16	{"count": 3, "sum": "NaN", "min": 1, "max": "NaN", "first": "Infinity", "last": "NaN", "kind": "float8"}
17	{"count": 2, "sum": 2, "min": 1, "max": 1, "first": 1, "last": 1, "first_at": "-Infinity", "last_at": "-000043-03-15T12:00:00.000001Z"}
\.

COPY public.daily (key, calc, created_at, updated_at) FROM stdin;
mon	{"count": 2, "sum": 3.5}	2026-12-25 20:36:35.645952+00	2026-12-25 20:36:35.646812+00
\.

COPY public.daily_calc_tokens (key, token, seen_at) FROM stdin;
mon	seen	2026-12-25 20:36:35.645952+00
\.

COPY public.day_1 (id, sensor, at, temp, cost) FROM stdin;
0	s0	2024-01-01 00:00:00+00	0	0.00
1	s1	2024-01-01 03:00:00+00	0.1	1.25
17	s0	2024-01-01 01:00:00+00	8	8
\.

COPY public.day_2 (id, sensor, at, temp, cost) FROM stdin;
8	s0	2024-01-02 00:00:00+00	0.8	10.00
9	s1	2024-01-02 03:00:00+00	0.9	11.25
10	s0	2024-01-02 06:00:00+00	1	12.50
11	s1	2024-01-02 09:00:00+00	1.1	13.75
12	s0	2024-01-02 12:00:00+00	1.2	15.00
13	s1	2024-01-02 15:00:00+00	1.3	16.25
14	s0	2024-01-02 18:00:00+00	1.4	17.50
16	s2	2024-01-02 01:00:00+00	7	7
\.

COPY public.hops (key, at, value, id, payload, seq) FROM stdin;
k	2024-01-01 00:00:15+00	0.5	h5	5	5
k	2024-01-01 00:00:08+00	100	\N	\N	6
\.

COPY public.hops_calc_messages (spool, at, seq, number, id, calc, payload) FROM stdin;
2	2024-01-01 00:00:06+00	2	3	h2	{"count": 1, "sum": 0.2, "min": 0.2, "max": 0.2, "first": 0.2, "last": 0.2, "first_at": "2024-01-01T00:00:06Z", "last_at": "2024-01-01T00:00:06Z", "first_seq": 2, "last_seq": 2, "kind": "float8"}	2
2	2024-01-01 00:00:09+00	3	4	h3	{"count": 1, "sum": 0.3, "min": 0.3, "max": 0.3, "first": 0.3, "last": 0.3, "first_at": "2024-01-01T00:00:09Z", "last_at": "2024-01-01T00:00:09Z", "first_seq": 3, "last_seq": 3, "kind": "float8"}	3
2	2024-01-01 00:00:12+00	4	5	h4	{"count": 1, "sum": 0.4, "min": 0.4, "max": 0.4, "first": 0.4, "last": 0.4, "first_at": "2024-01-01T00:00:12Z", "last_at": "2024-01-01T00:00:12Z", "first_seq": 4, "last_seq": 4, "kind": "float8"}	4
\.

COPY public.hops_calc_open (due, number, events, spool, key, state) FROM stdin;
2024-01-01 00:00:15+00	6	1	2	k	\\x01010002b0d5d4e940000002b0d5d61a6d000002b0d5d581d68000000000000000010000000401000000020002b0d5d5a05b000000000000000004000000026834
2024-01-01 00:00:15+00	7	2	\N	k	\\x01000002b0d5d5358b4000000000000000020000000401000000020002b0d5d544cd800000000000000002000000026832
\.

COPY public.hops_calc_progress (only_row, watermark, greatest_at, last_number) FROM stdin;
t	2024-01-01 00:00:13+00	2024-01-01 00:00:12+00	7
\.

COPY public.hops_calc_ready (key, window_start, window_end, reason, events, calc, first_id, payload, number) FROM stdin;
\.

COPY public.policies (id, value) FROM stdin;
1	{"type": "tumble", "size": "1 day"}
2	{"type": "tumble", "size": "1 mon", "timezone": "Europe/Paris", "origin": "2020-01-31T06:00:00", "shift": "-01:00:00", "emit_every": "10 days", "fill": true}
3	{"type": "hop", "size": "18:00:00", "advance": "12:00:00", "opening": "single"}
4	{"type": "batch", "max_count": 5, "idle": "04:00:00", "max_age": "1 day"}
5	{"type": "batch", "idle": "00:00:01.5"}
\.

COPY public.totals_calc_dirty (leaf, key_1, key_2) FROM stdin;
17365	s1	2024-01-02 00:00:00+00
\.

COPY public.totals_calc_ledger (ticket, frozen_before, refreshed_at, written_in, leaves, fingerprints) FROM stdin;
014c7eca-cfc9-42e5-8faa-0d1fed1a3635	2024-01-02 00:00:00+00	2026-12-25 20:36:35.701094+00	754	{17360,17365}	{-7346451766135242787,-1123106012304910551}
\.

COPY public.totals_calc_log (leaf, key_1, key_2, total_1, total_2, total_3, total_4, total_5) FROM stdin;
17365	s2	2024-01-02 00:00:00+00	{"count": 1, "sum": 7, "min": 7, "max": 7, "first": 7, "last": 7, "first_at": "2024-01-02T01:00:00Z", "last_at": "2024-01-02T01:00:00Z", "kind": "float8"}	1	{"count": 1, "sum": 7, "min": 7, "max": 7, "first": 7, "last": 7}	{"count": 1, "sum": 16, "min": 16, "max": 16, "first": 16, "last": 16}	2024-01-02 01:00:00+00
0	s0	2024-01-01 00:00:00+00	{"count": 1, "sum": 8, "min": 8, "max": 8, "first": 8, "last": 8, "first_at": "2024-01-01T01:00:00Z", "last_at": "2024-01-01T01:00:00Z", "kind": "float8"}	1	{"count": 1, "sum": 8, "min": 8, "max": 8, "first": 8, "last": 8}	{"count": 1, "sum": 17, "min": 17, "max": 17, "first": 17, "last": 17}	2024-01-01 01:00:00+00
\.

COPY public.totals_calc_stored (leaf, key_1, key_2, total_1, total_2, total_3, total_4, total_5) FROM stdin;
17365	s0	2024-01-02 00:00:00+00	{"count": 4, "sum": 4.4, "min": 0.8, "max": 1.4, "first": 0.8, "last": 1.4, "first_at": "2024-01-02T00:00:00Z", "last_at": "2024-01-02T18:00:00Z", "kind": "float8", "sum_exact": "0x23333333333333p-51"}	4	{"count": 4, "sum": 55.00, "min": 10.00, "max": 17.50, "first": 10.00, "last": 17.50}	{"count": 4, "sum": 44, "min": 8, "max": 14, "first": 8, "last": 14}	2024-01-02 18:00:00+00
17365	s1	2024-01-02 00:00:00+00	{"count": 4, "sum": 4.8, "min": 0.9, "max": 1.5, "first": 0.9, "last": 1.5, "first_at": "2024-01-02T03:00:00Z", "last_at": "2024-01-02T21:00:00Z", "kind": "float8", "sum_exact": "0x9999999999999bp-53"}	4	{"count": 4, "sum": 60.00, "min": 11.25, "max": 18.75, "first": 11.25, "last": 18.75}	{"count": 4, "sum": 48, "min": 9, "max": 15, "first": 9, "last": 15}	2024-01-02 21:00:00+00
0	s0	2024-01-01 00:00:00+00	{"count": 4, "sum": 1.2, "min": 0, "max": 0.6, "first": 0, "last": 0.6, "first_at": "2024-01-01T00:00:00Z", "last_at": "2024-01-01T18:00:00Z", "kind": "float8", "sum_exact": "0x4ccccccccccccdp-54"}	4	{"count": 4, "sum": 15.00, "min": 0.00, "max": 7.50, "first": 0.00, "last": 7.50}	{"count": 3, "sum": 12, "min": 2, "max": 6, "first": 2, "last": 6}	2024-01-01 18:00:00+00
0	s1	2024-01-01 00:00:00+00	{"count": 4, "sum": 1.5999999999999999, "min": 0.1, "max": 0.7, "first": 0.1, "last": 0.7, "first_at": "2024-01-01T03:00:00Z", "last_at": "2024-01-01T21:00:00Z", "kind": "float8", "sum_exact": "0xcccccccccccccbp-55"}	4	{"count": 4, "sum": 20.00, "min": 1.25, "max": 8.75, "first": 1.25, "last": 8.75}	{"count": 3, "sum": 15, "min": 3, "max": 7, "first": 3, "last": 7}	2024-01-01 21:00:00+00
\.

SELECT pg_catalog.setval('public.batches_seq_seq', 5, true);

SELECT pg_catalog.setval('public.calcs_id_seq', 17, true);

SELECT pg_catalog.setval('public.hops_seq_seq', 6, true);

SELECT pg_catalog.setval('public.policies_id_seq', 5, true);

ALTER TABLE ONLY public.batches_calc_messages
    ADD CONSTRAINT batches_calc_messages_pkey PRIMARY KEY (spool, at, seq, number);

ALTER TABLE ONLY public.batches_calc_open
    ADD CONSTRAINT batches_calc_open_pkey PRIMARY KEY (due, number);

ALTER TABLE ONLY public.batches_calc_progress
    ADD CONSTRAINT batches_calc_progress_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY public.batches_calc_ready
    ADD CONSTRAINT batches_calc_ready_pkey PRIMARY KEY (number);

ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (at, seq);

ALTER TABLE ONLY public.brief_calc_tokens
    ADD CONSTRAINT brief_calc_tokens_pkey PRIMARY KEY (key, token);

ALTER TABLE ONLY public.brief
    ADD CONSTRAINT brief_pkey PRIMARY KEY (key);

ALTER TABLE ONLY public.daily_calc_tokens
    ADD CONSTRAINT daily_calc_tokens_pkey PRIMARY KEY (key, token);

ALTER TABLE ONLY public.daily
    ADD CONSTRAINT daily_pkey PRIMARY KEY (key);

ALTER TABLE ONLY public.hops_calc_messages
    ADD CONSTRAINT hops_calc_messages_pkey PRIMARY KEY (spool, at, seq, number);

ALTER TABLE ONLY public.hops_calc_open
    ADD CONSTRAINT hops_calc_open_pkey PRIMARY KEY (due, number);

ALTER TABLE ONLY public.hops_calc_progress
    ADD CONSTRAINT hops_calc_progress_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY public.hops_calc_ready
    ADD CONSTRAINT hops_calc_ready_pkey PRIMARY KEY (number);

ALTER TABLE ONLY public.hops
    ADD CONSTRAINT hops_pkey PRIMARY KEY (at, seq);

CREATE INDEX batches_calc_open_hashtext_idx ON public.batches_calc_open USING btree (hashtext(COALESCE(key, ''::text))) WHERE (spool IS NOT NULL);

CREATE INDEX batches_calc_ready_window_end_left_number_idx ON public.batches_calc_ready USING btree (window_end, "left"(key, 200), number);

CREATE INDEX readings_at_idx ON ONLY public.readings USING btree (at);

CREATE INDEX day_1_at_idx ON public.day_1 USING btree (at);

CREATE INDEX day_2_at_idx ON public.day_2 USING btree (at);

CREATE INDEX hops_calc_open_hashtext_idx ON public.hops_calc_open USING btree (hashtext(COALESCE(key, ''::text))) WHERE (spool IS NOT NULL);

CREATE INDEX hops_calc_ready_window_end_left_number_idx ON public.hops_calc_ready USING btree (window_end, "left"(key, 200), number);

CREATE UNIQUE INDEX totals_calc_stored_key_1_key_2_leaf_idx ON public.totals_calc_stored USING btree (key_1, key_2, leaf) NULLS NOT DISTINCT;

CREATE INDEX totals_calc_stored_key_2_idx ON public.totals_calc_stored USING btree (key_2);

CREATE INDEX totals_calc_stored_leaf_idx ON public.totals_calc_stored USING btree (leaf);

ALTER INDEX public.readings_at_idx ATTACH PARTITION public.day_1_at_idx;

ALTER INDEX public.readings_at_idx ATTACH PARTITION public.day_2_at_idx;

CREATE OR REPLACE VIEW public.totals AS
 SELECT groups.key_1 AS sensor,
    groups.key_2 AS day,
    groups.total_1 AS temp,
    groups.total_2 AS n,
    public.sliding_sum_numeric_result(public.calc_state_of(groups.total_3)) AS cost,
    public.sliding_avg_int4_result(public.calc_state_of(groups.total_4)) AS mean,
    groups.total_5 AS latest
   FROM ( WITH reading AS MATERIALIZED (
                 SELECT ledger.ticket,
                    public.calc_totals_trusted('public.totals_calc_query'::regclass, ledger.ticket) AS leaves
                   FROM ( SELECT ( SELECT totals_calc_ledger.ticket
                                   FROM public.totals_calc_ledger
                                 LIMIT 1) AS ticket
                         OFFSET 0) ledger
                  WHERE (NOT (EXISTS ( SELECT
                           FROM public.readings
                         LIMIT 0)))
                )
         SELECT kept.dirty,
            kept.key_1,
            kept.key_2,
                CASE
                    WHEN kept.dirty THEN (source.fresh).total_1
                    ELSE kept.total_1
                END AS total_1,
                CASE
                    WHEN kept.dirty THEN (source.fresh).total_2
                    ELSE kept.total_2
                END AS total_2,
                CASE
                    WHEN kept.dirty THEN (source.fresh).total_3
                    ELSE kept.total_3
                END AS total_3,
                CASE
                    WHEN kept.dirty THEN (source.fresh).total_4
                    ELSE kept.total_4
                END AS total_4,
                CASE
                    WHEN kept.dirty THEN (source.fresh).total_5
                    ELSE kept.total_5
                END AS total_5
           FROM ( SELECT COALESCE(bool_or(parts.dirty), false) AS dirty,
                    parts.key_1,
                    parts.key_2,
                    public.calc_combine_agg(parts.total_1) AS total_1,
                    (sum(parts.total_2))::bigint AS total_2,
                    public.calc_combine_agg(parts.total_3) AS total_3,
                    public.calc_combine_agg(parts.total_4) AS total_4,
                    max(parts.total_5) AS total_5
                   FROM ( SELECT totals_calc_stored.leaf,
                            totals_calc_stored.key_1,
                            totals_calc_stored.key_2,
                            totals_calc_stored.total_1,
                            totals_calc_stored.total_2,
                            totals_calc_stored.total_3,
                            totals_calc_stored.total_4,
                            totals_calc_stored.total_5,
                            false AS dirty
                           FROM public.totals_calc_stored
                        UNION ALL
                         SELECT totals_calc_log.leaf,
                            totals_calc_log.key_1,
                            totals_calc_log.key_2,
                            totals_calc_log.total_1,
                            totals_calc_log.total_2,
                            totals_calc_log.total_3,
                            totals_calc_log.total_4,
                            totals_calc_log.total_5,
                            false
                           FROM public.totals_calc_log
                        UNION ALL
                         SELECT totals_calc_dirty.leaf,
                            totals_calc_dirty.key_1,
                            totals_calc_dirty.key_2,
                            NULL::public.calc AS calc,
                            NULL::bigint AS int8,
                            NULL::public.calc AS calc,
                            NULL::public.calc AS calc,
                            NULL::timestamp with time zone AS timestamptz,
                            true
                           FROM public.totals_calc_dirty
                        UNION ALL
                         SELECT calc_totals_scan.leaf,
                            calc_totals_scan.key_1,
                            calc_totals_scan.key_2,
                            calc_totals_scan.total_1,
                            calc_totals_scan.total_2,
                            calc_totals_scan.total_3,
                            calc_totals_scan.total_4,
                            calc_totals_scan.total_5,
                            false
                           FROM public.calc_totals_scan('public.totals_calc_query'::regclass, ( SELECT reading.ticket
                                   FROM reading), NULL::public.totals_calc_log, ( SELECT reading.leaves
                                   FROM reading)) calc_totals_scan(leaf, key_1, key_2, total_1, total_2, total_3, total_4, total_5)) parts
                  WHERE ((parts.leaf IN ( SELECT unnest(reading.leaves) AS unnest
                           FROM reading)) IS TRUE)
                  GROUP BY parts.key_1, parts.key_2) kept,
            LATERAL ( SELECT
                        CASE
                            WHEN kept.dirty THEN public.calc_totals_regroup('public.totals_calc_query'::regclass, ( SELECT reading.ticket
                               FROM reading), ROW(NULL::oid, kept.key_1, kept.key_2, NULL::public.calc, NULL::bigint, NULL::public.calc, NULL::public.calc, NULL::timestamp with time zone)::public.totals_calc_log)
                            ELSE NULL::public.totals_calc_log
                        END AS fresh
                 OFFSET 0) source
          WHERE ((NOT kept.dirty) OR ((source.fresh).leaf IS NOT NULL))) groups;

CREATE TRIGGER calc_local BEFORE INSERT OR DELETE OR UPDATE ON public.totals_calc_dirty FOR EACH ROW EXECUTE FUNCTION public.calc_totals_keep_local();

ALTER TABLE public.totals_calc_dirty ENABLE REPLICA TRIGGER calc_local;

CREATE TRIGGER calc_local BEFORE INSERT OR DELETE OR UPDATE ON public.totals_calc_ledger FOR EACH ROW EXECUTE FUNCTION public.calc_totals_keep_local();

ALTER TABLE public.totals_calc_ledger ENABLE REPLICA TRIGGER calc_local;

CREATE TRIGGER calc_local BEFORE INSERT OR DELETE OR UPDATE ON public.totals_calc_log FOR EACH ROW EXECUTE FUNCTION public.calc_totals_keep_local();

ALTER TABLE public.totals_calc_log ENABLE REPLICA TRIGGER calc_local;

CREATE TRIGGER calc_local BEFORE INSERT OR DELETE OR UPDATE ON public.totals_calc_stored FOR EACH ROW EXECUTE FUNCTION public.calc_totals_keep_local();

ALTER TABLE public.totals_calc_stored ENABLE REPLICA TRIGGER calc_local;

CREATE TRIGGER calc_parts AFTER TRUNCATE ON public.batches FOR EACH STATEMENT WHEN ((ROW('public.batches_calc_progress'::regclass, 'public.batches_calc_open'::regclass, 'public.batches_calc_messages'::regclass, 'public.batches_calc_ready'::regclass, '{"type": "batch", "max_count": 3, "idle": "00:01:00"}'::public.calc_policy, '00:00:00'::interval) IS NULL)) EXECUTE FUNCTION public.calc_store_link('stream', '1');

CREATE TRIGGER calc_parts AFTER TRUNCATE ON public.brief FOR EACH STATEMENT WHEN ((ROW('public.brief_calc_tokens'::regclass, '00:00:00.000001'::interval, '1 day'::interval) IS NULL)) EXECUTE FUNCTION public.calc_store_link('cache', '1');

CREATE TRIGGER calc_parts AFTER TRUNCATE ON public.daily FOR EACH STATEMENT WHEN ((ROW('public.daily_calc_tokens'::regclass, NULL::interval, NULL::interval) IS NULL)) EXECUTE FUNCTION public.calc_store_link('cache', '1');

CREATE TRIGGER calc_parts AFTER TRUNCATE ON public.hops FOR EACH STATEMENT WHEN ((ROW('public.hops_calc_progress'::regclass, 'public.hops_calc_open'::regclass, 'public.hops_calc_messages'::regclass, 'public.hops_calc_ready'::regclass, '{"type": "hop", "size": "00:00:10", "advance": "00:00:05", "opening": "single"}'::public.calc_policy, '00:00:01'::interval) IS NULL)) EXECUTE FUNCTION public.calc_store_link('stream', '1');

CREATE TRIGGER calc_parts AFTER DELETE ON public.totals FOR EACH STATEMENT WHEN ((ROW('public.totals_calc_query'::regclass, 'public.totals_calc_stored'::regclass, 'public.totals_calc_log'::regclass, 'public.totals_calc_dirty'::regclass, 'public.totals_calc_ledger'::regclass) IS NULL)) EXECUTE FUNCTION public.calc_store_link('totals view', '1');

CREATE TRIGGER totals_calc AFTER INSERT OR DELETE OR UPDATE ON public.readings FOR EACH ROW WHEN (public.calc_totals_queue('public.totals'::regclass)) EXECUTE FUNCTION public.calc_totals_capture();

ALTER TABLE public.readings ENABLE ALWAYS TRIGGER totals_calc;

REFRESH MATERIALIZED VIEW public.balances;

REFRESH MATERIALIZED VIEW public.windows;

