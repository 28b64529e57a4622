-- Equality, hashing and an order for calc.
--
-- The stored form is canonical, so bytea's functions serve. The order has no meaning: it is
-- there for sorting, merge joins and unique indexes.

DO $$
DECLARE
    op record;
BEGIN
    FOR op IN
        SELECT * FROM (VALUES
            ('=',  'eq', '=',  '<>', 'eq',       ', HASHES, MERGES'),
            ('<>', 'ne', '<>', '=',  'neq',      ''),
            ('<',  'lt', '>',  '>=', 'scalarlt', ''),
            ('<=', 'le', '>=', '>',  'scalarle', ''),
            ('>',  'gt', '<',  '<=', 'scalargt', ''),
            ('>=', 'ge', '<=', '<',  'scalarge', '')
        ) AS operators (symbol, name, commutator, negator, estimator, joins)
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION calc_%2$s(calc, calc) RETURNS boolean
                AS 'bytea%2$s' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
            CREATE OPERATOR %1$s (
                LEFTARG = calc, RIGHTARG = calc, FUNCTION = calc_%2$s,
                COMMUTATOR = %3$s, NEGATOR = %4$s, RESTRICT = %5$ssel, JOIN = %5$sjoinsel %6$s);
            COMMENT ON FUNCTION calc_%2$s IS 'internal: the operator %1$s';
            COMMENT ON OPERATOR %1$s (calc, calc) IS
                'compares bytewise; calcs are equal exactly when their text forms are';
        $sql$, op.symbol, op.name, op.commutator, op.negator, op.estimator, op.joins);
    END LOOP;
END $$;

CREATE FUNCTION calc_cmp(calc, calc) RETURNS integer
    AS 'byteacmp' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_hash(calc) RETURNS integer
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_hash_extended(calc, bigint) RETURNS bigint
    AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR CLASS calc_ops DEFAULT FOR TYPE calc USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 calc_cmp(calc, calc);
CREATE OPERATOR CLASS calc_ops DEFAULT FOR TYPE calc USING hash AS
    OPERATOR 1 =, FUNCTION 1 calc_hash(calc), FUNCTION 2 calc_hash_extended(calc, bigint);

COMMENT ON FUNCTION calc_cmp IS 'internal: the btree order of calc';
COMMENT ON FUNCTION calc_hash IS 'internal: the hash of a calc';
COMMENT ON FUNCTION calc_hash_extended IS 'internal: the seeded hash of a calc';
COMMENT ON OPERATOR CLASS calc_ops USING btree IS 'orders calcs bytewise';
COMMENT ON OPERATOR CLASS calc_ops USING hash IS 'hashes calcs';
COMMENT ON OPERATOR FAMILY calc_ops USING btree IS 'orders calcs bytewise';
COMMENT ON OPERATOR FAMILY calc_ops USING hash IS 'hashes calcs';

