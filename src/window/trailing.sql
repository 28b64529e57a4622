-- calc_trailing, and policies as jsonb.

CREATE FUNCTION calc_trailing(size interval DEFAULT NULL, max_count bigint DEFAULT NULL)
RETURNS calc_policy
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_trailing IS
    'a policy of one window for each event, which holds it and those just before it';

CREATE CAST (jsonb AS calc_policy) WITH INOUT AS ASSIGNMENT;
CREATE CAST (calc_policy AS jsonb) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (jsonb AS calc_policy) IS 'reads the text form of a policy';
COMMENT ON CAST (calc_policy AS jsonb) IS 'the text form of a policy';

