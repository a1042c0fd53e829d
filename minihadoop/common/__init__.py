"""What every part shares: config, errors, RPC, the journal and the frame of a daemon."""
