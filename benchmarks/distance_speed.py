"""gengap.nearest beside faiss's IndexFlatL2, on the same threads and with index building included.

python benchmarks/distance_speed.py FOLDER_OF_FASHION_MNIST_IDX_FILES    (needs faiss-cpu)
"""

import sys
import tracemalloc
from pathlib import Path

import faiss
import numpy as np
from timing import seconds, side_by_side

import gengap
from gengap.formats.tensors import read_idx


def joint_points(folder, split):
    paths = (next(Path(folder).glob(f"{split}-{kind}*")) for kind in ("images", "labels"))
    images, labels = (read_idx(path, {})["X"] for path in paths)
    return np.c_[images.matrix() / 255, np.eye(10)[labels.read(slice(0, len(labels)))]]


def race(name, queries, references):
    single = queries.astype(np.float32), references.astype(np.float32)

    def peer():
        index = faiss.IndexFlatL2(queries.shape[1])
        index.add(single[1])
        index.search(single[0], 1)

    ours, theirs = side_by_side(lambda: gengap.nearest(queries, references), peer, 2)
    tracemalloc.start()
    distance = gengap.chamfer(queries, references)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    print(f"{name}: {ours:.2f} s, faiss {theirs:.2f} s, {theirs / ours:.2f}× as fast")
    print(f"  {peak:.0f} MB beyond the inputs; Chamfer distance {distance:.12f}")


if __name__ == "__main__":
    train, test = joint_points(sys.argv[1], "train"), joint_points(sys.argv[1], "t10k")
    race("Fashion-MNIST, 60,000 × 10,000 × 794", test, train)
    both, found = np.vstack([train, test]), []
    print(f"  diameter in {seconds(lambda: found.append(gengap.diameter(both))):.1f} s: {found[0]:.10f}")
    rng = np.random.default_rng(0)
    race("Gaussian, 60,000 × 5,000 × 256", rng.normal(size=(5000, 256)), rng.normal(size=(60000, 256)))
