-- +goose Up

-- Transfers are found by address through one number each, which PostgreSQL sorts in half the time of
-- an address and a height. This function is addressKey, for the rows that are there already.
CREATE FUNCTION finalityd.address_key(address bytea, height bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN height + ((1::bigint << 63) | (get_byte(address, 19)::bigint << 55) | (get_byte(address, 18)::bigint << 47)
        | (get_byte(address, 17)::bigint << 39) | (get_byte(address, 16)::bigint << 31) | (get_byte(address, 15)::bigint << 23)
        | (get_byte(address, 14)::bigint << 15) | (get_byte(address, 13)::bigint << 7));

-- +goose StatementBegin
DO $$
DECLARE
    old regclass;
    leaf text;
BEGIN
    FOR old IN SELECT indexrelid FROM pg_index JOIN pg_partition_tree('finalityd.transfers') ON relid = indrelid WHERE indnatts = 2 LOOP
        EXECUTE format('DROP INDEX %s', old);
    END LOOP;
    ALTER TABLE finalityd.transfers ADD token_key bigint, ADD sender_key bigint, ADD recipient_key bigint;
    -- Unlike an UPDATE, this leaves no dead rows.
    ALTER TABLE finalityd.transfers
        ALTER token_key TYPE bigint USING finalityd.address_key(token, block_number), ALTER token_key SET NOT NULL,
        ALTER sender_key TYPE bigint USING finalityd.address_key(sender, block_number), ALTER sender_key SET NOT NULL,
        ALTER recipient_key TYPE bigint USING finalityd.address_key(recipient, block_number), ALTER recipient_key SET NOT NULL;
    FOR leaf IN SELECT format('finalityd.transfers_%s_%s', chain_id, first_block) FROM finalityd.partitions WHERE has_indexes AND retired_at IS NULL LOOP
        EXECUTE format('CREATE INDEX ON %1$s (token_key); CREATE INDEX ON %1$s (sender_key); CREATE INDEX ON %1$s (recipient_key)', leaf);
    END LOOP;
END $$;
-- +goose StatementEnd

DROP FUNCTION finalityd.address_key;
