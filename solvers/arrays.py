"""Array types, and records of arrays that share a leading batch axis."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]

EPS = float(np.finfo(float).eps)
