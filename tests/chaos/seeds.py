"""The seeds of the simulations. `make chaos` asks for many more than `make test` does."""

import os

SEEDS = range(int(os.environ.get("SIMULATION_SEEDS", 5)))
