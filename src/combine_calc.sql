\echo Use "CREATE EXTENSION combine_calc" to load this file. \quit

-- Joined at build time from the SQL files under src/.

