"""Every container hashes strings alike, so that `hash(key) % n` sends a key to one reducer."""

SAME_HASHES = {"PYTHONHASHSEED": "0"}
