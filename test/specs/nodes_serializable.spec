# CalcAggregate reads pages itself, and must see the conflicts that a scan would.
setup
{
    CREATE TABLE duty AS SELECT n AS id, n < 3 AS is_on FROM generate_series(1, 3000) n;
    CREATE INDEX ON duty (id);
    ANALYZE duty;
}
teardown { DROP TABLE duty; }

session one
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step one_plan { EXPLAIN (COSTS OFF) SELECT calc_count(calc_agg(id)) FROM duty WHERE is_on; }
step one_read { SELECT calc_count(calc_agg(id)) FROM duty WHERE is_on; }
step one_off  { UPDATE duty SET is_on = false WHERE id = 1; }
step one_end  { COMMIT; }

session two
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step two_read { SELECT calc_count(calc_agg(id)) FROM duty WHERE is_on; }
step two_off  { UPDATE duty SET is_on = false WHERE id = 2; }
step two_end  { COMMIT; }

# Write skew, found by the readers' locks; and by what they pass over.
permutation one_plan one_read two_read one_off two_off one_end two_end
permutation one_off two_off one_read two_read one_end two_end
