"""Run by a Python that has antspyx, which pins an old numpy: FIXED MOVING WARPED. Prints the seconds taken."""

import sys
import time

import ants

fixed, moving = map(ants.image_read, sys.argv[1:3])
start = time.perf_counter()
warped = ants.registration(fixed, moving, "SyN", random_seed=1)["warpedmovout"]
print(time.perf_counter() - start)
ants.image_write(warped, sys.argv[3])
