"""pygmtools' RRWM on the offsets along Delaunay edges, from keypoints to a matching."""

import json
import sys
import time
from functools import partial

import numpy as np
import pygmtools as pygm
from scipy.spatial import Delaunay


def edges(points):
    points = (points - points.mean(axis=0)) / points.std(axis=0).mean()
    triangles = Delaunay(points).simplices
    pairs = np.unique(
        [(t[i], t[j]) for t in triangles for i in range(3) for j in range(3) if i != j], axis=0
    )
    return None, points[pairs[:, 0]] - points[pairs[:, 1]], pairs


pairs = [[np.array(points) for points in pair] for pair in json.load(sys.stdin)["pairs"]]
kernel = partial(pygm.utils.gaussian_aff_fn, sigma=0.2)
start, found = time.perf_counter(), []
for first, second in pairs:
    sizes = np.array([len(first)]), np.array([len(second)])
    affinity = pygm.utils.build_aff_mat(
        *edges(first), *edges(second), n1=sizes[0], n2=sizes[1], edge_aff_fn=kernel
    )
    found.append(pygm.hungarian(pygm.rrwm(affinity, *sizes)).argmax(axis=1).tolist())
print(json.dumps({"seconds": time.perf_counter() - start, "matchings": found}))
