-- The calc_policy type and its constructors.

CREATE TYPE calc_policy;

-- Input is stable, as that of the intervals and timestamps in it is.
CREATE FUNCTION calc_policy_in(cstring) RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_policy_out(calc_policy) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_policy_recv(internal) RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_policy_send(calc_policy) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE TYPE calc_policy (
    INPUT = calc_policy_in, OUTPUT = calc_policy_out,
    RECEIVE = calc_policy_recv, SEND = calc_policy_send,
    STORAGE = main
);

COMMENT ON TYPE calc_policy IS 'when windows open and close, in a query or a stream';
COMMENT ON FUNCTION calc_policy_in IS 'internal: text input of calc_policy';
COMMENT ON FUNCTION calc_policy_out IS 'internal: text output of calc_policy';
COMMENT ON FUNCTION calc_policy_recv IS 'internal: binary input of calc_policy';
COMMENT ON FUNCTION calc_policy_send IS 'internal: binary output of calc_policy';

-- Enough to group by a policy and to join on one.
CREATE FUNCTION calc_policy_eq(calc_policy, calc_policy) RETURNS boolean
    AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_policy_ne(calc_policy, calc_policy) RETURNS boolean
    AS 'byteane' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_policy_hash(calc_policy) RETURNS integer
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR = (
    LEFTARG = calc_policy, RIGHTARG = calc_policy, FUNCTION = calc_policy_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES);
CREATE OPERATOR <> (
    LEFTARG = calc_policy, RIGHTARG = calc_policy, FUNCTION = calc_policy_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel);
CREATE OPERATOR CLASS calc_policy_ops DEFAULT FOR TYPE calc_policy USING hash AS
    OPERATOR 1 =, FUNCTION 1 calc_policy_hash(calc_policy);

COMMENT ON FUNCTION calc_policy_eq IS 'internal: the operator =';
COMMENT ON FUNCTION calc_policy_ne IS 'internal: the operator <>';
COMMENT ON FUNCTION calc_policy_hash IS 'internal: the hash of a calc_policy';
COMMENT ON OPERATOR = (calc_policy, calc_policy) IS 'whether the text forms are the same';
COMMENT ON OPERATOR <> (calc_policy, calc_policy) IS 'whether the text forms differ';
COMMENT ON OPERATOR CLASS calc_policy_ops USING hash IS 'hashes policies';
COMMENT ON OPERATOR FAMILY calc_policy_ops USING hash IS 'hashes policies';

CREATE FUNCTION calc_tumble(
    size interval,
    timezone text DEFAULT 'UTC',
    origin timestamp DEFAULT NULL,
    shift interval DEFAULT '0',
    emit_every interval DEFAULT NULL,
    fill boolean DEFAULT false
) RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_tumble IS 'a policy of windows that follow one another: the buckets of size';

CREATE FUNCTION calc_hop(
    size interval,
    advance interval,
    timezone text DEFAULT 'UTC',
    origin timestamp DEFAULT NULL,
    shift interval DEFAULT '0',
    emit_every interval DEFAULT NULL,
    fill boolean DEFAULT false,
    opening text DEFAULT 'all'
) RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_hop IS 'a policy of windows that last size and start every advance';

CREATE FUNCTION calc_batch(
    max_count bigint DEFAULT NULL,
    idle interval DEFAULT NULL,
    max_age interval DEFAULT NULL
) RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_batch IS
    'a policy of windows that open with an event and close by count, quiet or age';

CREATE FUNCTION calc_session(idle interval) RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_session IS 'a policy of windows that close after a quiet spell';
