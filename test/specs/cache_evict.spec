# Eviction against additions.

setup
{
    CREATE FUNCTION counted(n int) RETURNS calc RETURN jsonb_build_object('count', n)::calc;
    SELECT calc_cache_create('brief', ttl => '1 hour');
    SELECT calc_cache_add('brief', key, counted(100), 't') FROM unnest(ARRAY['live', 'expired', 'idle']) key;
    UPDATE brief SET updated_at = now() - interval '2 hours' WHERE key <> 'live';

    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE TRIGGER pause AFTER DELETE ON brief EXECUTE FUNCTION pause();
}

teardown { SELECT calc_drop('brief'); DROP FUNCTION counted, pause; }

session adder
setup { BEGIN; }
step add_expired { SELECT calc_cache_add('brief', 'expired', counted(1), 't'); }
step add_live { SELECT calc_cache_add('brief', 'live', counted(1), 't'); }
step add_live_anew { SELECT calc_cache_add('brief', 'live', counted(1), 'u'); }
step add_new { SELECT calc_cache_add('brief', 'new', counted(1), 't'), pg_advisory_xact_lock(1); }
step add_commit { COMMIT; }

session evictor
setup { BEGIN; }
step sweep { SELECT calc_cache_evict('brief'); }
step evict_live { SELECT calc_cache_evict('brief', 'live'); }
step evict_new { SELECT calc_cache_evict('brief', 'new'); }
step evict_commit { COMMIT; }
step tokens { SELECT key, token FROM brief_calc_tokens ORDER BY 1, 2; }

# A sweep passes over an entry that is being revived, and spares its token.
permutation add_expired sweep add_commit evict_commit add_expired tokens

# An addition that waits for an eviction starts afresh.
permutation sweep add_expired evict_commit add_commit tokens
permutation evict_live add_live evict_commit add_commit tokens

# Evicting a key waits for its additions, and takes their tokens too.
permutation add_live_anew evict_live add_commit evict_commit tokens

# An entry that appears half way through its own eviction stays, with its token.
permutation add_new evict_new add_commit evict_commit tokens
