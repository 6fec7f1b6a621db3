"""Groups pieces into layers of like sensitivity."""

import numpy as np

LAYERS = 4


def cluster(difficulty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each layer's mean, and the upper bounds between them. Exact k-means, which a line allows."""
    values, sizes = np.unique_counts(difficulty)
    count, total, squares = (np.append(0, np.cumsum(sizes * values**power)) for power in range(3))
    members = count - count[:, None]  # [first, after the last]
    spread = squares - squares[:, None] - (total - total[:, None]) ** 2 / np.maximum(members, 1)
    spread[members <= 0] = np.inf
    best, starts = spread[0], []
    for _ in range(min(LAYERS, len(values)) - 1):
        starts.append((best[:, None] + spread).argmin(0))
        best = (best[:, None] + spread).min(0)
    cuts = [len(values)]
    for start in reversed(starts):
        cuts.insert(0, start[cuts[0]])
    edges, inner = [0, *cuts], np.array(cuts[:-1], int)
    return np.diff(total[edges]) / np.diff(count[edges]), (values[inner - 1] + values[inner]) / 2
