"""The ways in which Python starts processes."""

import multiprocessing

# joblib adds its own to the list once any test has imported it.
START_METHODS = [
    method
    for method in ("fork", "forkserver", "spawn")
    if method in multiprocessing.get_all_start_methods()
]
