import os

from hypothesis import settings

# Test workers share the cores, and OpenMP threads that spin while idle would starve them.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
